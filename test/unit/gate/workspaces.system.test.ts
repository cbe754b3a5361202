import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot, scratchDir } from '../../support/basics.ts';
import { openGate } from '../../support/command-gate.ts';

const modules = join(projectRoot, 'node_modules');
const workspace = (name: string, script: string, source: string) => `
  mkdir -p packages/${name}/test
  echo '{"name":"@shop/${name}","type":"module","scripts":{"test":"${script}"}}' > packages/${name}/package.json
  echo "${source}" > packages/${name}/test/a.test.js`;
const vitest = (name: string, sum: number) =>
  workspace(
    name,
    `node ${modules}/vitest/vitest.mjs run --globals`,
    `test('adds', () => expect(1 + 1).toBe(${sum}))`,
  );

const PROJECT = [
  `echo '{"name":"shop","workspaces":["packages/*"]}' > package.json`,
  workspace(
    'api',
    'node --test',
    "import { test } from 'node:test'; test('answers', () => { throw new Error('no') })",
  ),
  `echo "import './gone.js'" > packages/api/test/b.test.js`,
  vitest('cart', 3),
  vitest('fine', 2),
  vitest('tax', 3),
].join('\n');

test.each(['none', 'bwrap'] as const)(
  'npm workspaces with node --test and Vitest, under sandbox: %s',
  async (sandbox) => {
    // The state is behind a link, so that the runners print another path than the lane's own.
    const dir = scratchDir();
    mkdirSync(join(dir, 'real dir'));
    symlinkSync('real dir', join(dir, 'link'));
    const settings = {
      sandbox,
      mounts: [{ path: modules, writable: false }],
      env: { npm_config_update_notifier: 'false' },
    };
    const { run } = await openGate(join(dir, 'link'), settings);
    const { verdict, log } = await run('npm test --workspaces', { tracked: PROJECT });

    expect(verdict, log).toMatchObject({
      failure: {
        tests: [
          'answers',
          expect.stringMatching(/^packages\/api\/test\/b.test.js$/),
          'packages/cart/test/a.test.js > adds',
          'packages/tax/test/a.test.js > adds',
        ],
        testsTotal: 4,
        packages: ['api', 'cart', 'tax'].map((name) => `@shop/${name} (packages/${name})`),
        excerpt: expect.stringContaining('location packages/tax'),
      },
    });
    expect(log).toContain(`file://${dir}`);
    expect(JSON.stringify(verdict)).not.toContain(dir);
  },
);
