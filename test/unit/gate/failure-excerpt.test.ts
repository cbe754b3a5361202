import { expect, test } from 'vitest';
import { capture, knowing, readOutput } from '../../support/gate-output.ts';

const noise = (count: number) => Array.from({ length: count }, (_, n) => `step ${n} is done\n`).join('');

test.each([
  ['pytest/default.log', 'ModuleNotFoundError'],
  ['pytest/quiet.log', '[1] - [2] differ'],
  ['unittest/verbose-3.11.log', 'ModuleNotFoundError'],
  ['vitest/colour.log', "Cannot find module './missing.js'"],
  ['jest/default.log', 'Expected: 2'],
  ['mocha/spec.log', '1 == 2'],
  ['playwright/list.log', 'Expected: 2'],
  ['node/tap-24.log', "'test failed'"],
  ['node/spec-24.log', 'only a message'],
  ['tape/default.log', 'expected: 2'],
  ['rspec/progress.log', 'expect(1).to eq 2'],
  ['go/default.log', 'cannot use "none"'],
  ['cargo/default.log', 'left: 1'],
  ['nextest/default.log', 'left: 1'],
  ['ctest/output.log', 'expected 2, got 1'],
  ['ctest/verbose.log', 'expected 2, got 1'],
  ['maven/default.log', 'Time elapsed'],
  ['gradle/full.log', 'expected:<2> but was:<1>'],
  ['dotnet/detailed.log', 'Values differ'],
  ['compilers/gcc.log', 'expected expression'],
  ['compilers/rustc.log', 'mismatched types'],
])('in the middle of a long log, the excerpt of %s opens on %j', (file, cause) => {
  const { excerpt, failureExcerpt } = readOutput(noise(3000) + capture(file) + noise(3000));
  expect(failureExcerpt?.split('\n').slice(0, 30).join('\n')).toContain(cause);
  expect(excerpt).not.toContain(cause);
});

test('it keeps to 150 lines and 16 KiB, and no long line crowds out the failure', () => {
  expect(readOutput(`not ok 1 - a\n${noise(500)}`).failureExcerpt?.split('\n')).toHaveLength(150);
  const wide = `${'€'.repeat(3000)}\n`;
  const text =
    readOutput(`${wide.repeat(5)}not ok 1 - a\n${wide}the cause\n${wide.repeat(20)}`).failureExcerpt ?? '';
  expect(text).toMatch(/not ok 1 - a\n€+…\nthe cause\n[€…\n]+$/);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(16 * 1024);
});

test('it leaves out the lines of other packages, and a failure that a test printed or a retry mended', () => {
  const mixed = readOutput('a:test: not ok 1 - adds\nb:test: ok 1 - other\na:test: # expected 2\n');
  expect(mixed.failureExcerpt).toBe('a:test: not ok 1 - adds\na:test: # expected 2');
  const retried = [
    '    Starting 2 tests across 1 binary',
    '  TRY 1 FAIL [   0.006s] shop flaky',
    'not ok 1 - printed',
    noise(20),
    '  TRY 2 PASS [   0.006s] shop flaky',
    '        FAIL [   0.006s] shop real',
  ];
  expect(readOutput(retried.join('\n')).failureExcerpt).toMatch(/^step 19 .*shop real$/s);
});

test('of an unknown runner it shows the first line that looks like a failure, and else there is none', () => {
  const log = `${noise(100)}[  FAILED  ] Cart.AddsUp\n${noise(500)}GATE_RESULT failed=unit\n`;
  expect(readOutput(log)).toMatchObject({
    tests: ['unit'],
    failureExcerpt: expect.stringContaining('Cart.AddsUp'),
  });
  expect(readOutput(noise(10)).failureExcerpt).toBeNull();
});

test('it holds no secret', () => {
  const { failureExcerpt } = readOutput(
    'using planted-value\nnot ok 1 - a\n# planted-value\n',
    [3],
    knowing('planted-value'),
  );
  expect(failureExcerpt).toBe('using [redacted]\nnot ok 1 - a\n# [redacted]');
});
