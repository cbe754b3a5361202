import { lstatSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import type { Env } from '../../config/paths.ts';
import { messageOf, UsageError } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { LaneSettings } from '../../domain/settings.ts';
import { readCheckout } from '../checkout.ts';
import { splitToken } from '../credentials.ts';
import { packagePath } from '../installation.ts';
import { defaultStateDir, laneNameFor, settingsFrom } from '../run/options.ts';
import { envWithToken } from '../run/setup.ts';
import { createOutput } from '../text/output.ts';
import { safeText } from '../text/safe-text.ts';
import { type Answers, askForge } from './ask-forge.ts';
import { whyNotFollow } from './choices.ts';
import { type Project, renderConfig } from './config-text.ts';
import { foregroundSteps, systemdSteps } from './next-steps.ts';
import { guessTestCommand } from './test-command.ts';
import { renderService } from './units.ts';
import { gatesFor, type OfferedGates } from './workspace-gates.ts';
import { readWorkspace } from './workspace.ts';

export interface InitOptions {
  readonly config: string;
  readonly repo?: string;
  readonly forge?: string;
  readonly base?: string;
  readonly gate?: string;
  readonly gates?: boolean;
  readonly mergeMethod?: string;
  readonly systemd?: boolean;
}

function readIfThere(file: string): string | null {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return null;
  }
}

function exists(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

async function answersFor(lane: LaneSettings, options: InitOptions, env: Env): Promise<Answers> {
  if (options.mergeMethod !== undefined) return { method: lane.mergeMethod, note: null, approvals: null };
  if (lane.access.forge === 'git') return { method: null, note: null, approvals: null };
  return askForge(lane, env);
}

function offeredGates(root: string, { gates: areWanted }: InitOptions): OfferedGates | null {
  try {
    const workspace = readWorkspace(root);
    return workspace && gatesFor(workspace);
  } catch (error) {
    // A broken manifest costs only the offer, unless that is what was asked for.
    if (areWanted || !(error instanceof UsageError)) throw error;
    return null;
  }
}

function chooseGates(options: InitOptions, root: string): Pick<Project, 'command' | 'offered'> {
  if (options.gate !== undefined) return { command: options.gate };
  const offered = offeredGates(root, options);
  if (options.gates && !offered) {
    throw new UsageError(
      `--gates: This is no npm or pnpm workspace with 2 to ${LIMITS.gates} packages that have a \`test\` script.`,
      'Leave it out, and write `gates` in the configuration by hand.',
    );
  }
  const command = options.gates ? null : guessTestCommand((name) => readIfThere(join(root, name)));
  if (command === null && !offered) {
    throw new UsageError(
      "This project's files do not say how it is tested.",
      "Give the command, as in `merge-lane init --gate './run-tests'`.",
    );
  }
  return { command, offered };
}

function guessNote({ command, offered }: Project): string {
  if (command === null)
    return "The gates are a guess, from the packages' dependencies and `test` scripts. Each gets only its inputs. Add a gate for any tests outside the packages.";
  const offer = offered
    ? ' This is a workspace, so the file offers a gate for each package; `init --gates` writes those in its place.'
    : '';
  return `The gate command is a guess. It starts in a clean checkout; make sure that it runs all your tests.${offer}`;
}

async function describeProject(options: InitOptions, cwd: string): Promise<Project & Pick<Answers, 'note'>> {
  const source =
    options.repo === undefined
      ? await readCheckout(cwd)
      : { root: cwd, origin: options.repo, defaultBranch: null };
  const { command, offered } = chooseGates(options, source.root);
  const base = options.base ?? source.defaultBranch ?? undefined;
  const { repo, token } = splitToken(source.origin);
  const env = envWithToken(token);
  const asRun = {
    repo,
    forge: options.forge,
    base,
    gate: command ?? 'true',
    mergeMethod: options.mergeMethod,
  };
  const [lane] = settingsFrom(asRun, { dir: cwd, env }).lanes;
  const { access, branch } = lane;
  const { method, note, approvals } = await answersFor(lane, options, env);
  return {
    repo: access.repo,
    forge: access.forge,
    branch,
    command,
    offered,
    mergeMethod: method,
    whyNotFollow: whyNotFollow(approvals),
    note,
  };
}

// State inside a checkout would be found by its test runner, and a gate would find the checkout's node_modules.
function stateDirFor({ repo, branch }: Project): string {
  const dir = defaultStateDir(`serve-${laneNameFor(repo, branch ?? 'default')}`, process.env);
  return dir.startsWith(`${homedir()}/`) ? `~${dir.slice(homedir().length)}` : dir;
}

function unitFiles(config: string): [path: string, text: string][] {
  const installation = {
    node: realpathSync(process.execPath),
    packageDir: realpathSync(packagePath()),
    config,
  };
  return ['merge-lane.service', 'merge-lane.socket', 'merge-lane.sysusers.conf'].map((name) => {
    const text = readFileSync(packagePath('systemd', name), 'utf8');
    return [
      join(dirname(config), name),
      name.endsWith('.service') ? renderService(text, installation) : text,
    ];
  });
}

function refuseExisting(paths: readonly string[]): void {
  const taken = paths.find(exists);
  if (taken === undefined) return;
  throw new UsageError(
    `${taken} exists, so nothing was written.`,
    'Edit it, move it away, or choose another place with --config.',
  );
}

function writeNew(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
  } catch (error) {
    throw new UsageError(
      `Cannot write ${path}: ${messageOf(error)}`,
      'Choose a place that this user may write to with --config.',
    );
  }
}

/** `merge-lane init`. With --systemd, a configuration that is already there is kept and used. */
export async function init(options: InitOptions): Promise<void> {
  const cwd = process.cwd();
  const config = resolve(options.config);
  const units = options.systemd ? unitFiles(config) : [];
  refuseExisting(options.systemd ? units.map(([path]) => path) : [config]);
  const project = exists(config) ? null : await describeProject(options, cwd);

  const output = createOutput();
  const say = (text: string): void => output.print(safeText(text));
  if (project !== null) {
    const text = renderConfig(project, options.systemd ? null : stateDirFor(project));
    writeNew(config, text);
    const shown = text.replace(/^#.*\n/, '').replace(/^(?=.)/gm, '  ');
    say(`Wrote ${options.config}:\n\n${shown.trimEnd()}`);
    if (project.note !== null) say(`\n${project.note}`);
    if (options.gate === undefined) say(`\n${guessNote(project)}`);
  }
  for (const [path, text] of units) {
    writeNew(path, text);
    say(`Wrote ${relative(cwd, path)}`);
  }
  const steps =
    project === null || options.systemd
      ? systemdSteps(project, dirname(options.config))
      : foregroundSteps(project, options.config);
  say(['\nNext:', ...steps].join('\n  '));
}
