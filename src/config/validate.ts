import type { DaemonSettings } from '../domain/settings.ts';
import { findContradictions } from './contradictions.ts';
import type { Surroundings } from './paths.ts';
import { explainIssues, type Problem, startsWith, valueAt } from './problems.ts';
import { Config } from './schema.ts';
import { toSettings } from './to-settings.ts';

export type Validation =
  | { readonly kind: 'valid'; readonly settings: DaemonSettings }
  | { readonly kind: 'invalid'; readonly problems: readonly Problem[] };

/** Takes out what is wrong until the rest fits the schema, so that the rest can be judged in the same go. */
function salvage(input: unknown): { config: Config; rest: unknown } | null {
  const rest = structuredClone(input);
  for (;;) {
    const parsed = Config.safeParse(rest);
    if (parsed.success) return { config: parsed.data, rest };
    const doomed = explainIssues(parsed.error.issues, rest).map(({ path }) => {
      const inList = path.findIndex((key) => typeof key === 'number');
      if (inList !== -1) return path.slice(0, inList);
      return Object.hasOwn(Object(valueAt(rest, path.slice(0, -1))), path.at(-1) ?? '')
        ? path
        : path.slice(0, -1);
    });
    if (doomed.some((path) => path.length === 0)) return null;
    for (const path of doomed)
      Reflect.deleteProperty(Object(valueAt(rest, path.slice(0, -1))), path.at(-1) ?? '');
  }
}

function omissions(config: Config): Problem[] {
  const lanes = Object.entries(config.lanes);
  if (lanes.length === 0) {
    return [{ path: ['lanes'], cause: 'There is no lane.', remedy: 'Add one, with its `repo` and `gate`.' }];
  }
  return lanes
    .filter(
      ([, { strategy, gate, gates = {} }]) =>
        strategy !== 'direct' && (gate.command ?? gate.checks ?? Object.keys(gates)[0]) === undefined,
    )
    .map(([name, { gates }]) => ({
      path: ['lanes', name, gates ? 'gates' : 'gate'],
      cause: 'The lane has no gate, so nothing could pass.',
      remedy: 'Give it a `command`, such as `gate: npm test`, or the `checks` of a forge.',
    }));
}

function withOnly(config: Config, lane: string | undefined): Config {
  if (lane === undefined) return config;
  return {
    ...config,
    webhooks: undefined,
    lanes: Object.fromEntries(Object.entries(config.lanes).filter(([name]) => name === lane)),
  };
}

/**
 * From plain data, as a file or a command line gives it, to settings or to all that is wrong. With `onlyLane`, the
 * other lanes need only fit the schema: their keys and variables may be out of this user's reach. So may the secret
 * of `webhooks`, which is then left out, since `run` has no listener.
 */
export function validateConfig(input: unknown, where: Surroundings, onlyLane?: string): Validation {
  const parsed = Config.safeParse(input);
  const misfits = parsed.success ? [] : explainIssues(parsed.error.issues, input);
  const usable = parsed.success ? { config: parsed.data, rest: input } : salvage(input);
  if (usable === null) return { kind: 'invalid', problems: misfits };

  const config = withOnly(usable.config, onlyLane);
  const { settings, problems: unreadable } = toSettings(config, where);
  // Within a lane that lost a key, a later finding may be only an echo of that loss.
  const echoes = ({ path, restsOn = path }: Problem): boolean =>
    misfits.some((misfit) => startsWith(misfit.path, path) || startsWith(misfit.path, restsOn));
  // So may a missing gate, beside an unknown key that is most likely its misspelling.
  const omitted = omissions(config).filter(
    ({ path }) => !misfits.some((misfit) => startsWith(misfit.path, path.slice(0, -1))),
  );
  const later = [...unreadable, ...omitted, ...findContradictions(settings, usable.rest)];
  const problems = [...misfits, ...later.filter((problem) => !echoes(problem))];
  return problems.length === 0 ? { kind: 'valid', settings } : { kind: 'invalid', problems };
}
