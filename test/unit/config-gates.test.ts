import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { judgeInputs } from '../../src/cli/doctor/inputs.ts';
import { settingsFromConfig } from '../../src/cli/run/from-config.ts';
import { missingInputs } from '../../src/domain/missing-inputs.ts';
import { scratchDir } from '../support/basics.ts';

/** The lane's keys start on line 4. */
function load(keys: string, flags = {}) {
  const config = join(scratchDir(), 'lane.yaml');
  writeFileSync(
    config,
    `lanes:\n  app:\n    repo: https://github.com/acme/app\n${keys.replace(/^/gm, '    ')}\n`,
  );
  return settingsFromConfig(
    { options: { config, ...flags }, prs: [1], tokenInUrl: false },
    { dir: '/', env: {} },
  ).settings.lanes[0];
}

const TWO = `gates:
  api: { command: make api, inputs: [/api/, /lib/], timeout: 5m, keep: cache, junit: api.xml, setup: ./db, probe: ./one }
  web: { checks: web, inputs: /web/, reuse_head_checks: true, candidate_prefix: lane/web/ }
ungated: [/docs/, "*.md"]`;

test('each gate has settings of its own', () => {
  expect(load(TWO)).toMatchObject({
    ungated: ['/docs/', '*.md'],
    gates: [
      {
        name: 'api',
        inputs: ['/api/', '/lib/'],
        settings: { timeout: 300_000, keep: ['cache'], junit: ['api.xml'], setup: './db', probe: './one' },
      },
      {
        name: 'web',
        inputs: ['/web/'],
        settings: { checks: ['web'], reuseHeadChecks: true },
        candidateRefs: { prefix: 'lane/web/' },
      },
    ],
  });
});

test("`run`'s flags apply to each gate, and its `--gate` replaces them", () => {
  expect(load(TWO, { timeout: '1m' }).gates.map(({ settings }) => settings.timeout)).toEqual([
    60_000, 60_000,
  ]);
  expect(load(TWO, { gate: 'make' }).gates).toMatchObject([
    { name: undefined, settings: { command: 'make' } },
  ]);
});

const gate = (inputs: string) => `gates:\n  api:\n    command: make\n    inputs: ${inputs}`;
const many = Array.from({ length: 257 }, (_, at) => `  g${at}: { command: make, inputs: a }`).join('\n');

test.each([
  [`gate: make\n${gate('a')}`, /:5: lanes.app.gates: The lane has both `gate` and `gates`/],
  [gate('[]'), /:7: lanes.app.gates.api.inputs: The gate has no inputs/],
  [gate(''), /:[57]: lanes.app.gates.api.inputs: A value is missing/],
  [gate('["!a"]'), /:7: .*Every pattern is an exception/],
  [gate('[a, ../lib/]'), /:7: .*\.\.\/lib\/.* can match no path/],
  [gate('~/lib'), /:7: .*is not a path in the repository/],
  [gate('[a, *.md]'), /:7: .*without quotes, \*\.md/],
  ['gate: make\nungated: [a/../..]', /:5: lanes.app.ungated.0: .*can match no path/],
  ['gates: {}', /:4: lanes.app.gates: The lane has no gate/],
  ['gates:\n  api: { inputs: a }', /:5: lanes.app.gates.api: The gate has nothing to run/],
  ['gates:\n  a/b: { command: make, inputs: a }', /:5: .*cannot name a gate/],
  [`${gate('a')}\n  API: { command: make, inputs: a }`, /:8: .*only in case/],
  [`${gate('a')}\n    reuse_head_checks: true`, /:8: .*only to a gate with `checks`/],
  [`gates:\n${many}`, /:4: .*257 gates, and the most is 256/],
])('a mistake is refused with its line: %#', (keys, complaint) => {
  expect(() => load(keys)).toThrow(complaint);
});

test('doctor lists idle patterns and unclaimed paths, and says whose word a checks gate takes', () => {
  const lane = load(TWO.replace('/lib/]', '/Lib/, "!/api/docs/"]'));
  const files = ['Makefile', 'api/docs/x', 'lib/a/x', 'lib/y', 'tools/README.md', 'tools/z', 'web/x'];
  expect(judgeInputs(lane, files).map(({ result, detail }) => `${result}: ${detail}`)).toEqual([
    'warning: gates.api.inputs: /Lib/ matches nothing.',
    'warning: gates.api.inputs: !/api/docs/ takes nothing out.',
    'warning: ungated: /docs/ matches nothing.',
    expect.stringMatching(/^ok: no gate claims .*: Makefile, lib\/, tools\/z$/),
    expect.stringMatching(/^warning: CI sees the whole tree, .* the gate web\.$/),
  ]);
});

test.each([
  ["Error: Cannot find module '../lib/util'", ['lib/util.js']],
  ['open /state/slots/0/work/lib/data/table.csv: no such file', ['lib/data/table.csv']],
  ['make: *** ../lib/: No such file or directory', ['lib/']],
  ['the docs say that api/main.js and api/package.json are fine', []],
])('a missing input is read from: %s', (excerpt, paths) => {
  const files = [
    'api/main.js',
    'api/package.json',
    'docs/a',
    'lib/data/table.csv',
    'lib/util.js',
    'package.json',
  ];
  expect(missingInputs({ excerpt } as never, files, (file) => file.startsWith('api/'))).toEqual(paths);
});
