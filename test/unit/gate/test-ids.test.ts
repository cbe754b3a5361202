import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { capture, captures, capturesDir, readOutput } from '../../support/gate-output.ts';

const logs = captures.filter(({ file }) => file.endsWith('.log'));
const idsIn = (...lines: string[]) => readOutput(lines.join('\n')).tests;
const linesOf = (file: string) => capture(file).toString().split('\n');
const idsOf = (file: string) => captures.find((each) => each.file === file)?.ids ?? [];

/** NN changes from line to line. */
const PREFIXES = [
  ['2030-01-02T03:04:NN.6789012Z ', ''],
  ['unit (20.x)\tRun npm test\t2030-01-02T03:04:NN.6789012Z ', ''],
  ['unit\tRun tests\t', ''],
  ['2030-01-02T03:04:NN.678901Z 01O ', ''],
  ['[2030-01-02T03:04:NN.678Z] ', ''],
  ['03:04:NN ', ''],
  ['#12 3.4NN ', ''],
  ['web-1  | ', ''],
  ['tests | 2030-01-02T03:04:NN.678901234Z ', ''],
  ['[0] ', ''],
  ['@shop/web:test: ', '@shop/web: '],
  ['web:verify:e2e: ', 'web: '],
  ['web: ', 'web: '],
  ['[@shop/web]: ', '@shop/web: '],
  ['packages/web check: ', 'packages/web: '],
  ['[03:04:NN] ci-1  | web:unit: ', 'web: '],
] as const;

test('every capture has its expected ids', () => {
  const stored = globSync('*/*.{log,xml}', { cwd: capturesDir });
  expect(captures.map(({ file }) => file).sort()).toEqual(stored.sort());
});

describe.each(logs)('$file', ({ file, ids }) => {
  test('names exactly the failed tests, in whatever chunks it comes', () => {
    const whole = readOutput(capture(file));
    expect(whole.tests.toSorted()).toEqual(ids);
    expect(whole.log).not.toContain('[redacted]');
    expect(readOutput(capture(file), [1, 7, 23])).toEqual(whole);
  });

  test('names them behind any prefix, with CRLF, and keeps the name of a package', () => {
    // Nx's headings name the package themselves.
    const hasLabels = file.startsWith('wrappers/');
    for (const [prefix, label] of PREFIXES) {
      const lines = linesOf(file).map((line, n) => `${prefix.replace('NN', String(10 + (n % 50)))}${line}\r`);
      const expected = ids.map((id) => (hasLabels ? id : label + id));
      expect(idsIn(...lines).sort(), prefix).toEqual(expected);
    }
  });
});

test('a gate that runs one runner after another names the failures of all', () => {
  // Mocha comes next and has no banner, so it seems to have printed this compile error.
  const runs = logs.filter(({ file }) => file !== 'maven/broken.log');
  for (const order of [runs, runs.toReversed()]) {
    const { tests } = readOutput(Buffer.concat(order.map(({ file }) => capture(file))));
    expect(new Set(tests)).toEqual(new Set(runs.flatMap(({ ids }) => ids)));
  }
});

test('packages that run side by side do not disturb each other', () => {
  const files = ['mocha/spec.log', 'pytest/default.log', 'cargo/nocapture.log', 'playwright/list.log'];
  const longest = Math.max(...files.map((file) => linesOf(file).length));
  const mixed = Array.from({ length: longest }, (_, n) =>
    files.flatMap((file, p) => (n < linesOf(file).length ? `p${p}:ci: ${linesOf(file)[n]}` : [])),
  );
  const expected = files.flatMap((file, p) => idsOf(file).map((id) => `p${p}: ${id}`));
  expect(idsIn(...mixed.flat()).sort()).toEqual(expected);
});

describe.each([
  ['pytest/default.log', 'tests/test_cart.py:17: RuntimeError'],
  ['vitest/default.log', 'AssertionError: expected 1 to be 2'],
  ['cargo/default.log', '---- tests::adds_up stdout ----'],
  ['go/verbose.log', '=== RUN   TestTotal'],
  ['mocha/spec.log', ' passes'],
  ['node/spec-24.log', '✔ passes'],
  ['playwright/list.log', '› passes'],
  ['unittest/verbose-3.8.log', 'expected failure'],
  ['ctest/output.log', 'cart.c:4: expected 2, got 1'],
  ['nextest/default.log', 'stdout ───'],
  ['maven/default.log', 'Running shop.CartTest'],
  ['dotnet/default.log', 'Standard Output Messages:'],
])('what a test prints in %s', (outer, after) => {
  const lines = linesOf(outer);
  const at = lines.findIndex((line) => line.includes(after)) + 1;
  const around = (printed: string[]) => idsIn(...lines.slice(0, at), ...printed, ...lines.slice(at)).sort();
  const runner = outer.split('/')[0] ?? '';
  const kin = { dotnet: 'written', maven: 'written', mocha: 'wrappers' }[runner];

  test("names nothing, though it is another runner's whole output", () => {
    expect(at).toBeGreaterThan(0);
    for (const { file } of logs.filter((log) => ![runner, kin].includes(log.file.split('/')[0]))) {
      expect(around(linesOf(file)), file).toEqual(idsOf(outer));
      expect(around(linesOf(file).map((line) => `[child] ${line}`)), file).toEqual(idsOf(outer));
    }
  });

  if (['pytest', 'vitest', 'cargo'].includes(runner)) {
    test('nor does a run of the same runner', () => {
      const inner = lines.map((line) => line.replaceAll('cart', 'inner').replaceAll('adds_up', 'inner'));
      expect(around(inner)).toEqual(idsOf(outer));
    });
  }
});

test('a run that passes names nothing, whatever its tests printed', () => {
  const printed = [
    'not ok 1 - a',
    'FAILED a.py::b',
    ' FAIL  a.test.js > b',
    'test b ... FAILED',
    '--- FAIL: TestB',
  ];
  for (const [before, after] of [
    ['=== test session starts ===', '=== 1 passed in 0.01s ==='],
    [' RUN  v4.1.0 /project', ' Test Files  1 passed (1)'],
    ['running 1 test', 'test result: ok. 1 passed; 0 failed'],
    ['', 'ok  \texample.com/shop\t0.01s'],
    ['', '  1 passing (2ms)'],
    ['', '1 example, 0 failures'],
    ['', 'Ran 1 test in 0.001s'],
  ])
    expect(idsIn(before, ...printed, after), after).toEqual([]);
});

test('nor does a run that is killed', () => {
  expect(idsIn('FAIL a.test.js', '  ● adds', '  console.log', '    not ok 1 - printed')).toEqual(['adds']);
  expect(idsIn('running 2 tests', 'FAILED a.py::printed', 'test adds ... FAILED')).toEqual(['adds']);
});

test('a build that failed is named though later tests pass, and a runner after one that crashed', () => {
  expect(idsIn("a.ts(1,1): error TS2322: Type 'x'", '  ✔ passes', '  1 passing (2ms)')).toEqual(['a.ts']);
  const crashed = ['=== test session starts ===', 'a.py::b FAILED', 'Segmentation fault'];
  expect(new Set(idsIn(...crashed, ...linesOf('jest/default.log')))).toEqual(
    new Set(['a.py::b', ...idsOf('jest/default.log')]),
  );
});

test.each([
  ['GATE_RESULT status=red failed=a,b', ['a', 'b']],
  ['GATE_RESULT failed=a,b passed=12 took=3s', ['a', 'b']],
  ['GATE_RESULT failed=t[1,2],u[x y=1],a b', ['t[1,2]', 'u[x y=1]', 'a b']],
  ['GATE_RESULT failed="a x=1, b" passed=1', ['a x=1', 'b']],
  ['GATE_RESULT status=green failed= passed=3', []],
  ['GATE_RESULT passed=3 failed=0', []],
  ['+ echo GATE_RESULT failed=a', []],
])('%s', (line, ids) => {
  expect(idsIn(line)).toEqual(ids);
});

test('lines that only resemble a failure name nothing', () => {
  const lookalikes = [
    'ERROR could not connect - retrying',
    'ERROR shop::db: pool is empty',
    'FAILED (failures=1)',
    'not ok to proceed',
    '✖ 3 problems (3 errors, 0 warnings)',
    '  ● nginx.service',
    'failures:',
    '    none',
    'FAIL',
  ];
  expect(idsIn(...lookalikes)).toEqual([]);
});

test('a suite whose own hook failed is named beside its tests', () => {
  const tap = ['    not ok 1 - child', 'not ok 1 - suite', '  ---', "  failureType: 'hookFailed'", '  ...'];
  expect(idsIn(...tap)).toEqual(['child', 'suite']);
});

test('a TAP comment names a failure only in the output of tape', () => {
  const details = ['  ---', "  operator: 'strictEqual'", '  ...'];
  const tap = ['TAP version 13', '# a remark', 'not ok 1 first', ...details, 'not ok 2 last'];
  expect(idsIn(...tap)).toEqual(['first', 'last']);
  const fromTape = ['not ok 1 equal', '  ---', '    operator: equal', '  ...'];
  expect(idsIn('TAP version 13', '# earlier', '1..0', '# ok', ...fromTape)).toEqual(['equal']);
});

test('a run that is killed before its summary names what had failed by then', () => {
  const start = (file: string, stop: string) => capture(file).toString().split(stop)[0] ?? '';
  expect(idsIn(start('vitest/project.log', '⎯'))).toContain('|unit| cart.test.js > cart > answers in 5ms');
  expect(idsIn(start('pytest/colour.log', ' ERRORS '))).toContain('tests/test_cart.py::test_total');
  expect(idsIn(start('go/default.log', 'FAIL\texample.com/shop/cart'))).toContain('TestTotal');
});

test('5,000 failures, each printed twice, give 200 ids and the total', () => {
  const lines = Array.from({ length: 5000 }, (_, n) => `not ok ${n + 1} - case ${n}\n`).join('');
  const { tests, total } = readOutput(lines + lines);
  expect([tests.length, tests[0], tests.at(-1), total]).toEqual([200, 'case 0', 'case 199', 5000]);
});
