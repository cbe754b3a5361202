import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { scratchDir } from '../support/basics.ts';
import { createUser, jsonLines, setUpRun } from '../support/command.ts';
import { openGate } from '../support/command-gate.ts';
import { createOrigin } from '../support/origin.ts';

const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;

/** The gates that the manual gives as examples of a probe. */
const documented = [...readFileSync('docs/gates.md', 'utf8').matchAll(/```yaml\n([^`]*probe:[^`]*)```/g)].map(
  ([, text]) => parse(text).gate as { command: string; probe: string },
);

const NAME = 'rate (in %) is [a - b] * $1?';
const inJavaScript = (from: string) => `import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { describe, it } from '${from}';
describe('tax', () => {
  it('${NAME}', () => assert.equal(readFileSync('rate', 'utf8'), '20'));
});`;

test.each([
  [
    'pytest',
    `tests/test_tax.py::test_rate[${NAME}]`,
    {
      'tests/test_tax.py': `import pytest
@pytest.mark.parametrize('case', ['${NAME}'])
def test_rate(case):
    assert open('rate').read() == '20'`,
      'tests/test_other.py': 'def test_other(): pass',
    },
    /1 failed in/,
  ],
  [
    'vitest',
    `tax.test.mjs > tax > ${NAME}`,
    {
      'tax.test.mjs': inJavaScript('vitest'),
      'other.test.mjs': "import { it } from 'vitest'; it('other', () => {});",
    },
    /Test Files +1 failed \(1\)/,
  ],
  [
    'node --test',
    NAME,
    { 'tax.test.mjs': `${inJavaScript('node:test')}\nit('other', () => console.log('OTHER', 'RAN'));` },
    /^(?![^]*OTHER RAN)/,
  ],
])(
  "the manual's probe for %s runs only what failed, and proves blame",
  async (runner, id, files, onlyThat) => {
    const origin = createOrigin({ ...files, rate: '20' });
    const prs = ['a', 'b', 'bad', 'd'];
    for (const pr of prs) origin.branch(pr, pr === 'bad' ? { rate: '19' } : undefined);
    const { command, probe } = documented.find((gate) => gate.command.includes(runner))!;
    // The test installs nothing, and lends the project's own packages.
    const offline = (line: string) =>
      line.replace('npm ci', `ln -sfn '${resolve('node_modules')}' node_modules`);
    const sandbox = runner === 'vitest' ? 'none' : 'bwrap';
    const user = createUser();
    const state = join(user.home, 'state');
    const args = ['run', '--repo', origin.path, '--sandbox', sandbox, '--state-dir', state, '--json'];
    const { stdout } = await user.run(
      [...args, '--gate', offline(command), '--probe', offline(probe), ...prs],
      { env: { PATH } },
    );

    const of = (type: string) => jsonLines(stdout).filter((event) => event.type === type);
    const last = of('probe').at(-1);
    expect(of('failed'), stdout).toMatchObject([{ pr: 'bad', tests: [id], run_id: last.run_id }]);
    expect(of('gate').map(({ result }) => result)).toEqual(['red', 'green']);
    expect(of('merged')).toHaveLength(3);
    expect(readFileSync(join(state, 'logs', `${last.run_id}.log`), 'utf8')).toMatch(onlyThat);
  },
);

test.each(['none', 'bwrap'] as const)(
  'with sandbox %s, ids reach a probe only in its file',
  async (sandbox) => {
    const dir = scratchDir();
    const ids = [`$(touch ${dir}/ran)`, `a'; touch ${dir}/ran; '`, '税 adds up'];
    const probe = `cat "$MERGE_LANE_TESTS_FILE"; env | grep -c 'adds [u]p'; cat /proc/$$/cmdline | grep -ac 'adds [u]p'; true`;
    const { run } = await openGate(dir, { sandbox, probe });
    const { verdict, log } = await run('exit 1', { probe: ids });
    expect([verdict.result, log.split('\n').slice(1)]).toEqual(['green', [...ids, '0', '0', '']]);
    expect(existsSync(join(dir, 'ran'))).toBe(false);
    expect((await run('test -z "$MERGE_LANE_TESTS_FILE"')).verdict.result).toBe('green');
  },
);

test('a probe starts from the kept files, and what it leaves is never kept', async () => {
  const probe = 'cat cache/from; echo probe > cache/from';
  const { gate, run, land } = await openGate(scratchDir(), { sandbox: 'bwrap', keep: ['cache'], probe });
  await land('mkdir cache; echo gate > cache/from');
  const probed = await run('', { probe: ['totals'] });
  await gate.landed(probed.tree);
  expect([probed.log, (await run('cat cache/from')).log]).toEqual([
    expect.stringMatching(/\ngate\n$/),
    'gate\n',
  ]);
});

test('a PR that hangs is failed with the limit, and the steps of the search get less', async () => {
  const { user, args } = setUpRun('a', 'b', 'c', 'hangs', 'e', 'f');
  const gate = 'if [ -e hangs ]; then sleep 1000; fi';
  const { stdout } = await user.run([
    ...args(gate, '--timeout', '8s', '--json'),
    'a',
    'b',
    'c',
    'hangs',
    'e',
    'f',
  ]);
  const of = (type: string) => jsonLines(stdout).filter((event) => event.type === type);
  expect(of('failed')).toMatchObject([
    {
      pr: 'hangs',
      kind: 'timeout',
      timeout_ms: 8000,
      excerpt: expect.stringContaining('timed out after 8s'),
    },
  ]);
  expect(of('merged')).toHaveLength(5);
  expect(of('gate').filter(({ timeout_ms }) => timeout_ms === 8000).length).toBeLessThanOrEqual(3);
});
