import ignore, { type Ignore } from 'ignore';

// A gate's inputs are the paths that its own patterns match, and every path that no gate and no `ungated` pattern does.

/** Undefined for a lane's plain `gate`. */
export type GateName = string | undefined;

/** A lane's patterns, as in `.gitignore`. */
export interface InputRules {
  readonly gates: readonly { readonly name: GateName; readonly inputs: readonly string[] }[];
  readonly ungated: readonly string[];
}

/** They decide how the files beside them are checked out, so a gate that gets any of those gets them too. */
export const GIT_FILES: ReadonlySet<string> = new Set(['.gitattributes', '.gitmodules', '.lfsconfig']);

const EVERYTHING = ['*', '**', '/*', '/**'];

/** One unnamed gate that sees the whole tree. */
export function isPlain({ gates, ungated }: InputRules): boolean {
  return ungated.length === 0 && gates.every(({ name }) => name === undefined);
}

/** By the patterns alone, so that a gate does not lose its history when a file is added. */
export function seesWholeTree({ gates, ungated }: InputRules, inputs: readonly string[]): boolean {
  const takesAll = inputs.some((pattern) => EVERYTHING.includes(pattern)) && !inputs.some(isException);
  return takesAll || (gates.length === 1 && ungated.length === 0);
}

export function isException(pattern: string): boolean {
  return pattern.startsWith('!');
}

/** What the patterns say of one file or folder. */
export interface Claim {
  /** A folder's ends in a slash, and the root's is empty. */
  readonly path: string;
  /** The gates whose patterns match it or a folder above it. */
  readonly gates: readonly GateName[];
  readonly isUngated: boolean;
}

export const ROOT: Claim = { path: '', gates: [], isUngated: false };

export function isUnclaimed({ gates, isUngated }: Claim): boolean {
  return gates.length === 0 && !isUngated;
}

export function matcherOf(patterns: readonly string[]): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
}

interface Pattern {
  /** Every path that it matches begins so. */
  readonly start: string;
  readonly gate: InputRules['gates'][number];
}

/** Matches paths against a lane's patterns. It remembers each path, so make one for each piece of work. */
export class Claims {
  readonly #rules: InputRules;
  readonly #matchers = new Map<readonly string[], Ignore>();
  // Asking every gate about every file would take longer than a checkout, so only these are asked.
  readonly #byFileName = new Map<string, Pattern[]>();
  readonly #withWildcards: Pattern[] = [];

  constructor(rules: InputRules) {
    this.#rules = rules;
    for (const gate of rules.gates) {
      for (const pattern of gate.inputs.filter((each) => !isException(each))) {
        const path = pattern.replace(/\/$/, '');
        const name = path.slice(path.lastIndexOf('/') + 1);
        const start = path.includes('/') ? path.replace(/^\/|[^\w/.@-].*/gs, '') : '';
        if (!/^[\w.@-]+$/.test(name)) this.#withWildcards.push({ start, gate });
        else this.#byFileName.set(name, [...(this.#byFileName.get(name) ?? []), { start, gate }]);
      }
    }
  }

  /** `name` ends in a slash for a folder or a submodule. */
  inside(folder: Claim, name: string): Claim {
    const path = folder.path + name;
    let { gates } = folder;
    for (const patterns of [this.#byFileName.get(name.replace(/\/$/, '')) ?? [], this.#withWildcards])
      for (const { start, gate } of patterns)
        if (path.startsWith(start) && !gates.includes(gate.name) && this.#matches(gate.inputs, path))
          gates = [...gates, gate.name];
    const isUngated = gates.length === 0 && (folder.isUngated || this.#matches(this.#rules.ungated, path));
    return { path, gates, isUngated };
  }

  of(path: string): Claim {
    return path.split(/(?<=\/)/).reduce((folder, name) => this.inside(folder, name), ROOT);
  }

  /** The gates whose inputs a change of these files may alter. */
  touchedBy(paths: readonly string[]): GateName[] {
    const touched = new Set<GateName>();
    for (const path of paths) {
      const claim = this.of(path);
      if (isUnclaimed(claim) || GIT_FILES.has(path.slice(path.lastIndexOf('/') + 1)))
        return this.#rules.gates.map(({ name }) => name);
      for (const gate of claim.gates) touched.add(gate);
    }
    return [...touched];
  }

  #matches(patterns: readonly string[], path: string): boolean {
    const matcher = this.#matchers.get(patterns) ?? matcherOf(patterns);
    this.#matchers.set(patterns, matcher);
    return matcher.ignores(path);
  }
}

/** For events and views, which name a gate only where `gates` is used. */
export function gateField(gate: GateName): { gate?: string } {
  return gate === undefined ? {} : { gate };
}

/** For messages. */
export function gateLabel(name: GateName): string {
  return name === undefined ? 'the gate' : `the gate ${name}`;
}

/** To follow a phrase. Empty for a plain gate, since the lane has no other. */
export function inGate(name: GateName): string {
  return name === undefined ? '' : ` in ${gateLabel(name)}`;
}
