import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createUser } from '../support/command.ts';

test.each(['adaptive', 'bisect'])(
  'the demo comes out right under %s, and leaves nothing behind',
  async (strategy) => {
    const user = createUser();
    const { exitCode, stdout, stderr } = await user.run(['demo', '--strategy', strategy], {
      env: { TMPDIR: user.home },
    });

    expect({ exitCode, stderr }, stdout).toEqual({ exitCode: 0, stderr: '' });
    expect(stdout).toContain('6 of 8 PRs on main');
    expect(stdout).toMatch(/resolved .*CHANGELOG.md, by keeping the lines of both sides/);
    expect(stdout).toMatch(/probe red +faster-totals/);
    expect(stdout).toContain('it came in with cache-prices');
    expect(readdirSync(user.home)).toEqual([]);
  },
);
