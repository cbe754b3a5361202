import { describe, expect, test } from 'vitest';
import { defaultStateDir, laneNameFor, settingsFrom } from '../../src/cli/run/options.ts';
import { createProgress } from '../../src/cli/run/progress.ts';
import { exitCodeOfRun, fatesOf } from '../../src/cli/run/report.ts';
import { createScreen } from '../../src/cli/run/screen.ts';
import { NO_COLOURS } from '../../src/cli/text/colours.ts';
import { LaneName } from '../../src/config/values.ts';
import { UsageError } from '../../src/domain/errors.ts';

const where = { dir: '/here', env: {} };

describe('options', () => {
  test('reach the settings', () => {
    const options = {
      repo: 'app',
      base: 'develop',
      gate: 'make',
      k: '2',
      batchSize: '5',
      timeout: '90s',
      strategy: 'bisect',
      mergeMethod: 'squash',
      stateDir: 's',
      passEnv: 'A,B',
    };
    expect(settingsFrom(options, where)).toMatchObject({
      k: 2,
      stateDir: '/here/s',
      lanes: [
        {
          branch: 'develop',
          batchSize: 5,
          mergeMethod: 'squash',
          strategy: 'bisect',
          access: { repo: '/here/app' },
          gates: [{ settings: { command: 'make', timeout: 90_000, passEnv: ['A', 'B'] } }],
        },
      ],
    });
  });

  test('split checks at commas, but not within the name of a matrix job', () => {
    const { lanes } = settingsFrom({ repo: 'git@github.com:a/b', checks: 'lint, test (linux, 20)' }, where);
    expect(lanes[0].gates[0].settings).toMatchObject({ checks: ['lint', 'test (linux, 20)'] });
  });

  test.each([
    [{ gate: undefined }, 'no gate'],
    [{ k: 'many' }, '--k: "many"'],
    [{ batchSize: '0' }, '--batch-size: '],
    [{ base: 'a b' }, '--base: '],
    [{ forge: 'hub' }, '--forge: '],
    [{ strategy: 'direct' }, '--strategy: '],
    [{ landing: 'per_pr' }, '--landing: Plain git'],
    [{ mergeMethod: 'rebase' }, '--merge-method: '],
    [{ lane: 'app' }, '--lane: '],
    [{ checks: 'ci' }, '--checks: '],
    [{ repo: 'https://git.example/a/b' }, 'which forge'],
  ])('%j is refused by the name of the flag', (wrong, expected) => {
    const read = () => settingsFrom({ repo: 'app', gate: 'make', ...wrong }, where);
    expect(read).toThrow(UsageError);
    expect(read).toThrow(expected);
  });
});

test('each repository and branch has a valid lane name of its own', () => {
  const names = [
    ['/a/app', 'main'],
    ['/b/app', 'main'],
    ['/a/app', 'v/1'],
    ['/a/app', 'v-1'],
    ['/a/.日本', 'x'.repeat(200)],
  ].map(([repo, branch]) => laneNameFor(repo!, branch!));
  expect(new Set(names.map((name) => LaneName.parse(name))).size).toBe(5);
});

test('a relative XDG_STATE_HOME is passed over', () => {
  expect(defaultStateDir('app', { XDG_STATE_HOME: '/xdg', HOME: '/h' })).toBe('/xdg/merge-lane/app');
  expect(defaultStateDir('app', { XDG_STATE_HOME: 'xdg', HOME: '/h' })).toBe(
    '/h/.local/state/merge-lane/app',
  );
});

test.each([
  ['merged', { ending: { type: 'merged' } }, 0],
  ['merged elsewhere', { ending: { type: 'closed', on_branch: true } }, 0],
  ['merged before', { ignored: 'already_merged' }, 0],
  ['merged while stopping', { ending: { type: 'merged' }, interrupted: true }, 0],
  ['closed', { ending: { type: 'closed', on_branch: false } }, 1],
  ['superseded', { ending: { type: 'superseded' } }, 1],
  ['waiting for a person', {}, 1],
  ['unknown', { ignored: 'unknown_pr' }, 1],
  ['unreachable', { ignored: 'unreachable' }, 3],
  ['failed in a lane that is then blocked', { ending: { type: 'failed' }, alert: 'blocked' }, 3],
  ['held by a red base', { alert: 'develop_red' }, 3],
  ['interrupted', { interrupted: true }, 3],
])(
  'the exit code for a PR that is %s',
  (_what, { ending, ignored, alert, interrupted = false }: Record<string, unknown>, code) => {
    const intake = ignored
      ? { accepted: [], ignored: [{ pr: 1, code: ignored }] }
      : { accepted: [{ pr: 1, row_id: 9 }], ignored: [] };
    const events = ending ? [{ row_id: 9, final: true, ...ending }] : [];
    const report = {
      fates: fatesOf(intake as never, [], events as never),
      alerts: alert ? [{ type: alert }] : [],
      interrupted,
    };
    expect(exitCodeOfRun(report as never)).toBe(code);
  },
);

describe('live progress', () => {
  test("shows the phase, the PRs, the time and the gate's last line, as text that fits", () => {
    const batch = {
      state: 'gate',
      prs: [12, 15],
      last_line: `\u001b]0;x\u0007${'y'.repeat(99)}`,
    };
    const status = { batches: [batch], rows: [] } as never;
    const progress = createProgress(0, NO_COLOURS);
    progress({ status, undecided: 2, nowMs: 1000, columns: 30 });
    expect(progress({ status, undecided: 2, nowMs: 66_000, columns: 30 })).toEqual([
      '',
      'gate 1m 5s    #12, #15',
      '  \\u001b]0;x\\u0007yyyyyyyyyy…',
      '1m 6s so far, 2 PRs to decide',
    ]);
  });

  test('is erased before a lasting line, and at the end', async () => {
    let text = '';
    const output = { write: (part: string) => void (text += part) };
    const screen = createScreen(output as never, { columns: 80, rows: 24 });
    const end = screen.live(() => ['one', 'two']);
    await expect.poll(() => text, { timeout: 30_000 }).toContain('two');
    screen.above(() => output.write('lasting\n'));
    end();
    expect(
      text
        .replaceAll('\r\u001b[2A\u001b[J', '<erase 2>')
        .replaceAll('\u001b[?7l', '')
        .replaceAll('\u001b[?7h', ''),
    ).toBe('one\ntwo\n<erase 2>lasting\none\ntwo\n<erase 2>');
  });
});
