import {
  Claims,
  gateLabel,
  type GateName,
  type InputRules,
  isException,
  isUnclaimed,
  matcherOf,
  seesWholeTree,
} from '../../domain/inputs.ts';
import { counted, firstOf } from '../../domain/sentences.ts';
import type { LaneSettings } from '../../domain/settings.ts';
import { type Finding, ok, warning } from './finding.ts';

const LISTED = 20;

/** What a lane's patterns make of the files on its branch. */
export function judgeInputs(
  lane: Pick<LaneSettings, 'gates' | 'ungated'>,
  files: readonly string[],
): Finding[] {
  return [...idlePatterns(lane, files), unclaimedPaths(lane, files), ...takenOnTrust(lane)];
}

function idlePatterns({ gates, ungated }: InputRules, files: readonly string[]): Finding[] {
  const lists = [
    ...gates.map(({ name, inputs }) => ({ key: `gates.${name}.inputs`, patterns: inputs })),
    { key: 'ungated', patterns: ungated },
  ];
  const bare = (pattern: string): string => pattern.replace(/^!/, '');
  const distinct = new Set(lists.flatMap(({ patterns }) => patterns.map(bare)));
  const claims = new Claims({ gates: [...distinct].map((name) => ({ name, inputs: [name] })), ungated: [] });
  const matches = new Map<GateName, string[]>();
  for (const file of files)
    for (const pattern of claims.of(file).gates)
      if (!matches.get(pattern)?.push(file)) matches.set(pattern, [file]);

  return lists.flatMap(({ key, patterns }) =>
    patterns.flatMap((pattern) => {
      const matched = matches.get(bare(pattern));
      if (!matched)
        return warning(
          'inputs',
          `${key}: ${pattern} matches nothing.`,
          'Correct it, or remove it. Patterns are as in .gitignore, and case counts.',
        );
      const matcher = isException(pattern) && matcherOf(patterns);
      if (!matcher || matched.some((file) => !matcher.ignores(file))) return [];
      return warning(
        'inputs',
        `${key}: ${pattern} takes nothing out.`,
        'Put it last. Nothing can be taken out of a folder that is matched whole, so write `api/*` for `api/`.',
      );
    }),
  );
}

function unclaimedPaths(rules: InputRules, files: readonly string[]): Finding {
  const claims = new Claims(rules);
  const foldersOf = (file: string): string[] =>
    [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index + 1));
  const unclaimed = new Set(files.filter((file) => isUnclaimed(claims.of(file))));
  if (rules.gates.every(({ name }) => name === undefined))
    return ok(
      'inputs',
      `the gate gets ${unclaimed.size} of ${counted(files.length, 'file')}, and no git history`,
    );
  const mixed = new Set(files.filter((file) => !unclaimed.has(file)).flatMap(foldersOf));
  const paths = new Set(
    [...unclaimed].map((file) => foldersOf(file).find((folder) => !mixed.has(folder)) ?? file),
  );
  if (paths.size === 0) return ok('inputs', 'a gate or `ungated` claims every path');
  return ok(
    'inputs',
    `no gate claims these, so every gate gets them, and runs when they change: ${firstOf(LISTED, [...paths])}`,
  );
}

function takenOnTrust(lane: Pick<LaneSettings, 'gates' | 'ungated'>): Finding[] {
  const names = lane.gates
    .filter(({ settings, inputs }) => settings.kind === 'checks' && !seesWholeTree(lane, inputs))
    .map(({ name }) => gateLabel(name));
  if (names.length === 0) return [];
  return [
    warning(
      'inputs',
      `CI sees the whole tree, so the lane takes your word for the inputs of ${firstOf(LISTED, names)}.`,
      'Make sure that those checks read nothing else, or a change to it lands untested. A command gate is given only its inputs.',
    ),
  ];
}
