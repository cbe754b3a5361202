import { existsSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { LaneFault } from '../../../../domain/errors.ts';
import type { SandboxSettings } from '../../../../domain/settings.ts';
import { copyTree } from '../disk.ts';
import type { Enclosed, Enclosure, Placement } from '../enclosure.ts';
import { sandboxedEnvironment, type HostVariables } from '../environment.ts';
import { HOME_FOLDER } from '../kept.ts';
import { inheritedDescriptors } from '../process-table.ts';
import { isolationArguments, type Probe, probeSandbox, settleSandbox } from './bubblewrap.ts';
import { lstatOrNull, trace } from './host-paths.ts';
import { mountArguments, type View } from './layout.ts';
import { checkMounts, writableFolders } from './mounts.ts';
import { GATE_HOME, passwdWithGateHome, privateEntries, SYSTEM_PATHS } from './system.ts';
import { findToolchains, type Toolchains } from './toolchains.ts';

/** A system account's home may be `/` or `/usr/sbin`. A gate needs those, so they are not hidden as homes. */
const NOT_A_HOME = /^(\/usr(\/local)?)?(\/(s?bin|lib|share))?\/?$/;

const TESTS_FILE = '/run/merge-lane-tests';

export interface SandboxOptions {
  readonly settings: SandboxSettings;
  /** A gate's `setup` may be what makes a mount, and a resolver runs without it. */
  readonly mountsExist: 'always' | 'after setup' | 'maybe';
  readonly hidden: () => readonly string[];
  readonly host: HostVariables;
  readonly probe: Probe;
}

/** Only a new home is written to: one that was carried over may hold links that a PR made. */
async function ensureHome(home: string, files: Toolchains['homeFiles']): Promise<void> {
  if (existsSync(home)) return;
  await mkdir(home, { mode: 0o700 });
  for (const [name, content] of files) {
    const path = join(home, name);
    await mkdir(dirname(path), { recursive: true });
    await ('text' in content ? writeFile(path, content.text) : symlink(content.linkTo, path));
  }
}

export function createSandbox({
  settings,
  hidden,
  mountsExist,
  host,
  ...options
}: SandboxOptions): Enclosure {
  const inherited = sandboxedEnvironment(host, settings);
  const searchPath = inherited.PATH ?? '';
  let probe: Probe | null = options.probe;

  /** A sandbox that worked is not probed again until a run fails to start in it. */
  async function workingProgram(): Promise<string> {
    if (probe?.kind !== 'works') probe = await probeSandbox(host, settings.network);
    if (probe.kind === 'works') return probe.program;
    throw new LaneFault('gate', `The gate cannot be sandboxed: ${probe.reason}.`, probe.remedy);
  }

  function viewOf(placement: Placement, home: string, tools: Toolchains): View {
    const { checkout, runDir, formerCheckouts, testsFile } = placement;
    const readOnly = (path: string) => ({ path, writable: false });
    const gitData = checkout.gitData.length > 0 ? [join(checkout.path, '.git'), ...checkout.gitData] : [];
    const passwd = { ...readOnly('/etc/passwd'), source: join(runDir, 'passwd') };
    return {
      shown: [...[...SYSTEM_PATHS, ...tools.paths].map(readOnly), ...settings.mounts],
      own: [{ path: checkout.path, writable: true }, ...gitData.map(readOnly)],
      hidden: hidden(),
      masked: [...privateEntries('/etc'), ...(NOT_A_HOME.test(home) ? [] : [home])],
      substitutes: [
        { path: GATE_HOME, source: join(runDir, HOME_FOLDER), writable: true },
        // On disk, where a large build costs no memory.
        { path: '/tmp', source: join(runDir, 'tmp'), writable: true },
        { path: '/var/tmp', source: join(runDir, 'var-tmp'), writable: true },
        ...tools.shims.map((path, index) => ({
          path,
          source: join(runDir, `shims-${index}`),
          writable: true,
        })),
        ...(lstatOrNull(passwd.path)?.isFile() ? [passwd] : []),
        ...(testsFile ? [{ ...readOnly(TESTS_FILE), source: testsFile }] : []),
      ],
      links: formerCheckouts.map((path) => ({ path, target: checkout.path })),
    };
  }

  async function enclose(placement: Placement): Promise<Enclosed> {
    const { runDir, checkout } = placement;
    const program = await workingProgram();
    checkMounts(settings.mounts, hidden(), mountsExist !== 'maybe');
    const ownHome = trace(host.HOME || homedir());
    const home = ownHome.exists ? ownHome.real : '/';
    const tools = findToolchains({
      path: searchPath,
      home,
      host: { ...host, ...inherited },
      system: SYSTEM_PATHS,
      distrusted: [...writableFolders(settings.mounts), ...hidden().map((path) => trace(path).real)],
    });
    await Promise.all([
      ensureHome(join(runDir, HOME_FOLDER), tools.homeFiles),
      ...tools.shims.map((path, index) => copyTree(path, join(runDir, `shims-${index}`))),
      mkdir(join(runDir, 'tmp')),
      mkdir(join(runDir, 'var-tmp')),
      writeFile(join(runDir, 'passwd'), passwdWithGateHome('merge-lane')),
    ]);

    const variables = Object.entries({
      HOME: GATE_HOME,
      ...tools.variables,
      ...inherited,
      // The system is read-only, so this is where pip and cargo put the programs that a gate installs.
      PATH: `${searchPath}:${GATE_HOME}/.local/bin:${GATE_HOME}/.cargo/bin`,
      ...placement.variables,
      ...(placement.testsFile && { MERGE_LANE_TESTS_FILE: TESTS_FILE }),
    });
    // These variables load code, perhaps from where a gate can write, so they are set only inside the sandbox.
    // The others stay off the command line, which any user can read.
    const loads = ([name]: [string, string]): boolean => /^(LD_\w+|BASH_ENV|GCONV_PATH)$/.test(name);
    const reportFile = join(runDir, 'sandbox.json');
    const command = [
      '--json-status-fd',
      '3',
      '--chdir',
      checkout.path,
      '--',
      '/bin/sh',
      '-c',
      placement.command,
    ];
    const argv = [
      program,
      ...isolationArguments(settings.network),
      ...mountArguments(viewOf(placement, home, tools)),
      ...variables.filter(loads).flatMap((pair) => ['--setenv', ...pair]),
      ...command,
    ];
    return {
      launch: {
        argv,
        cwd: '/',
        env: Object.fromEntries(variables.filter((pair) => !loads(pair))),
        reportFile,
        withheld: inheritedDescriptors(),
      },
      async settle() {
        const started = await settleSandbox(reportFile);
        if (!started) probe = null;
        return started;
      },
    };
  }

  return {
    sandboxed: true,
    async check() {
      await workingProgram();
      checkMounts(settings.mounts, hidden(), mountsExist === 'always');
    },
    enclose,
  };
}
