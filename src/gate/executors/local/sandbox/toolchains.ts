// Finds what the programs on PATH need in order to run, and no more of the folders that they are in.
import { basename, dirname, isAbsolute, join } from 'node:path';
import type { HostVariables, Variables } from '../environment.ts';
import { entriesOf, isWithin, lstatOrNull, trace } from './host-paths.ts';

/** Folders of programs. The folders beside one, such as `lib`, hold what its programs need. */
const PROGRAM_FOLDER = /^(bin|sbin|shims|condabin)$/;
const USUAL_NEIGHBOUR = /^(bin|sbin|lib|lib32|lib64|libexec|include|share|boot)$/;
/** With one of these in it, a folder holds a toolchain and nothing else. */
const SIGNS_OF_A_TOOLCHAIN = [
  'shims',
  'conda-meta',
  'pyvenv.cfg',
  'pkg/tool',
  'lib/modules',
  'Cellar',
  'tools/image',
];
const PRIVATE_NAME = /^\.|^(condarc|pip\.conf|var)$|credential|secret|token/i;
// Each mount costs time at every run.
const DOCUMENTATION = /\.(md|txt|png|gif|html)$|^(LICENSE|Makefile|man|docs?)$/;
/** Not searched for links: they have many entries, and all lead to system folders. */
const DISTRIBUTION_FOLDER = /^(\/usr)?\/s?bin$/;
const SHARED_FOLDER = /^\/((var\/)?(tmp|lib)|var|home|srv|mnt|media|(run|proc|dev|sys)(\/.*)?)?$/;

/** A version manager looks for its files under HOME, which in the sandbox is another folder. */
const MANAGERS = [
  { folder: /^\.?pyenv$/, variable: 'PYENV_ROOT' },
  { folder: /^\.?rbenv$/, variable: 'RBENV_ROOT' },
  { folder: /^\.?nodenv$/, variable: 'NODENV_ROOT' },
  { folder: /^\.?goenv$/, variable: 'GOENV_ROOT' },
  { folder: /^\.?asdf$/, variable: 'ASDF_DATA_DIR' },
  { folder: /^\.?volta$/, variable: 'VOLTA_HOME' },
  { folder: /^mise$/, variable: 'MISE_DATA_DIR' },
];

export interface Toolchains {
  readonly paths: readonly string[];
  /** Folders of shims, which a version manager rewrites after each install. The install fails if it cannot. */
  readonly shims: readonly string[];
  readonly variables: Variables;
  /** Files for a new private home, by their path in it. */
  readonly homeFiles: ReadonlyMap<string, { readonly text: string } | { readonly linkTo: string }>;
}

export interface ToolchainSearch {
  readonly path: string;
  /** The real path of our own home folder. */
  readonly home: string;
  readonly host: HostVariables;
  /** Folders that are shown anyway. */
  readonly system: readonly string[];
  /** Folders whose content must not decide what is shown: those that a gate can write to, or must not see. */
  readonly distrusted: readonly string[];
}

export function findToolchains({ path, home, host, system, distrusted }: ToolchainSearch): Toolchains {
  const paths = new Set<string>();
  const variables: Record<string, string> = {};
  const homeFiles = new Map<string, { text: string } | { linkTo: string }>();
  const shims: string[] = [];
  const visited = new Set<string>();
  const userBase = join(home, '.local');
  const isShared = (folder: string): boolean => isWithin(home, folder) || SHARED_FOLDER.test(folder);

  /** Returns the real path, unless it may not be shown. */
  function show(wanted: string): string | null {
    const { real, exists, links } = trace(wanted);
    const steps = [real, ...links.map((link) => link.path)];
    if (!exists || isShared(real) || steps.some((step) => distrusted.some((dir) => isWithin(step, dir))))
      return null;
    paths.add(wanted);
    return real;
  }

  function showUserPackages(): void {
    for (const { name } of entriesOf(join(userBase, 'lib'))) {
      const site = join('lib', name, 'site-packages');
      if (!/^(python|pypy)\d/.test(name) || show(join(userBase, site)) === null) continue;
      // Added to the gate's own user packages, so that `pip install --user` has somewhere to write.
      const text = `import site; site.addsitedir(${JSON.stringify(join(userBase, site))})\n`;
      homeFiles.set(join('.local', site, 'merge-lane.pth'), { text });
    }
  }

  function showNeighbours(prefix: string): void {
    if (prefix === userBase) return showUserPackages();
    if (isShared(prefix)) return;
    const whole = SIGNS_OF_A_TOOLCHAIN.some((sign) => lstatOrNull(join(prefix, sign)) !== null);
    for (const entry of entriesOf(prefix)) {
      if (!(whole ? !PRIVATE_NAME.test(entry.name) : USUAL_NEIGHBOUR.test(entry.name))) continue;
      if (DOCUMENTATION.test(entry.name)) continue;
      // A virtualenv's bin leads on to its interpreter.
      if (entry.name === 'bin') showPrograms(join(prefix, entry.name));
      else show(join(prefix, entry.name));
    }
    const manager = MANAGERS.find(({ folder }) => folder.test(basename(prefix)));
    if (manager === undefined) return;
    variables[manager.variable] = prefix;
    const ownShims = show(join(prefix, 'shims'));
    if (ownShims !== null && !shims.includes(ownShims)) shims.push(ownShims);
    const versions = join(home, '.tool-versions');
    if (show(versions) !== null) homeFiles.set('.tool-versions', { linkTo: versions });
  }

  function showLinkedProgram(link: string): void {
    const { real, exists } = trace(link);
    if (
      !exists ||
      !lstatOrNull(real)?.isFile() ||
      ((lstatOrNull(real)?.mode ?? 0) & 0o111) === 0 ||
      show(link) === null
    )
      return;
    const modules = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
    if (modules !== undefined) show(modules);
    else if (PROGRAM_FOLDER.test(basename(dirname(real)))) showPrograms(dirname(real));
  }

  function showPrograms(folder: string): void {
    const real = show(folder);
    if (real === null || visited.has(real)) return;
    visited.add(real);
    if (lstatOrNull(join(real, 'rustup')) !== null) {
      const rustup = show(host.RUSTUP_HOME ?? join(home, '.rustup'));
      if (rustup !== null) variables.RUSTUP_HOME = rustup;
    }
    if (DISTRIBUTION_FOLDER.test(real)) return;
    const shownAnyway = system.some((dir) => isWithin(real, dir)) && !isWithin(real, home);
    const managed = basename(real) === 'shims';
    if (PROGRAM_FOLDER.test(basename(real)) && (managed || !shownAnyway)) showNeighbours(dirname(real));
    for (const entry of entriesOf(real))
      if (entry.isSymbolicLink()) showLinkedProgram(join(real, entry.name));
  }

  for (const folder of path.split(':')) if (isAbsolute(folder)) showPrograms(folder);
  for (const root of [host.JAVA_HOME, host.GOROOT])
    if (root && isAbsolute(root)) showPrograms(join(root, 'bin'));
  return { paths: [...paths], shims, variables, homeFiles };
}
