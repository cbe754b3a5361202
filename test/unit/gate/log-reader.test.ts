import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { createSecrets } from '../../../src/domain/redaction.ts';
import { createLogReader } from '../../../src/gate/logs/log-reader.ts';
import { createRunLogs } from '../../../src/gate/logs/run-logs.ts';
import { scratchDir } from '../../support/basics.ts';

async function logWith(text: string) {
  const retention = { logsMs: 86_400_000, maxLogBytes: 2 ** 30 };
  const logs = createRunLogs({ dir: scratchDir(), retention, clock: systemClock });
  const writer = await logs.open('run-1');
  await writer.write(text);
  const secrets = createSecrets();
  return { writer, secrets, reader: createLogReader(logs, secrets) };
}

test('any line is found by its number and by a search, wherever the blocks end', async () => {
  const lines = Array.from({ length: 40_000 }, (_, n) =>
    n % 7 === 0 ? '' : `é${'€'.repeat(n % 13)} <${n + 1}>`,
  );
  const { reader, writer } = await logWith(`${lines.join('\n')}\n`);
  await writer.close();
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 40_000 }),
      fc.integer({ min: 1, max: 20_000 }),
      async (first, count) => {
        const text = `${lines.slice(first - 1, first - 1 + count).join('\n')}\n`;
        expect(await reader.lines('run-1', first, count)).toEqual({
          first,
          text,
          total: 40_000,
          running: false,
        });
        const found = lines[first - 1] === '' ? [] : [first];
        expect(await reader.search('run-1', ` <${first}>`)).toEqual({ lines: found, more: false });
      },
    ),
    { seed: 1, numRuns: 8 },
  );
  expect(await reader.lines('run-1', null, 2)).toMatchObject({ first: 39_999 });
  expect(await reader.lines('run-1', 50_000, 2)).toMatchObject({ first: 39_999 });
  expect(await reader.search('run-1', 'É')).toMatchObject({ lines: { length: 1000 }, more: true });
});

test('a line of several blocks is cut short, and those after it keep their numbers', async () => {
  const { reader, writer } = await logWith(`one\n${'€'.repeat(400_000)} needle\nnot ok 1 - last`);
  await writer.close();
  expect((await reader.lines('run-1', 1, 9)).text).toBe(`one\n${'€'.repeat(10_000)}…\nnot ok 1 - last\n`);
  expect((await reader.search('run-1', 'needle')).lines).toEqual([2]);
  expect((await reader.search('run-1', '€')).lines).toEqual([2]);
  expect(await reader.failures('run-1')).toEqual([{ line: 3, test: null }]);
});

test('a log that grows is read on, from the middle of a line too', async () => {
  const { reader, writer } = await logWith('');
  expect(await reader.lines('run-1', null, 9)).toEqual({ first: 1, text: '', total: 0, running: true });
  await writer.write('one\ntw');
  expect(await reader.lines('run-1', 2, 9)).toMatchObject({ text: 'tw\n', total: 2 });
  expect(await reader.failures('run-1')).toEqual([]);
  await writer.write('o\n--- FAIL: TestThree (0.00s)\n');
  await writer.close();
  expect(await reader.lines('run-1', 2, 1)).toEqual({ first: 2, text: 'two\n', total: 3, running: false });
  expect(await reader.failures('run-1')).toEqual([{ line: 3, test: 'TestThree' }]);
});

test('a secret that was learned after the log was written is neither shown nor found', async () => {
  const { reader, writer, secrets } = await logWith('--- FAIL: Test/late-planted-value (0.00s)\n');
  await writer.close();
  expect((await reader.search('run-1', 'late-p')).lines).toEqual([1]);
  secrets.learn('late-planted-value');
  expect((await reader.search('run-1', 'late-p')).lines).toEqual([]);
  expect((await reader.lines('run-1', 1, 1)).text).toBe('--- FAIL: Test/[redacted] (0.00s)\n');
  expect(await reader.failures('run-1')).toEqual([{ line: 1, test: 'Test/[redacted]' }]);
});
