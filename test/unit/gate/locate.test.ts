import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { describeFailedTests } from '../../../src/gate/executors/local/failed-tests.ts';
import { createShortener } from '../../../src/gate/output/checkout-paths.ts';
import { createOutputReader } from '../../../src/gate/output/reader.ts';
import { scratchDir } from '../../support/basics.ts';
import { knowing } from '../../support/gate-output.ts';

test.each([
  ['at f (/st ate/slot-1/src/a.js:1:2)', 'at f (src/a.js:1:2)'],
  ["url: 'file:///st%20ate/slot-1/a.js'", "url: 'a.js'"],
  ['rootdir: /st ate/slot-1, in /st ate/slot-1/ or /st ate/slot-1.', 'rootdir: ., in . or ..'],
  [
    '/st ate/slot-10/a /mnt/st ate/slot-1/a /st ate/slot-1.bak',
    '/st ate/slot-10/a /mnt/st ate/slot-1/a /st ate/slot-1.bak',
  ],
])('%s is shortened', (text, short) => {
  expect(createShortener(['/st ate/slot-1'])(text)).toBe(short);
});

function checkoutWith(files: Record<string, string>) {
  const checkout = scratchDir();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(checkout, name)), { recursive: true });
    writeFileSync(join(checkout, name), text);
  }
  return checkout;
}

/** In `log`, ROOT stands for the checkout. */
function read(checkout: string, log: string) {
  const secrets = knowing('planted-token');
  const reader = createOutputReader(secrets);
  reader.push(Buffer.from(`${log.replaceAll('ROOT', checkout)}\n`));
  reader.end();
  return describeFailedTests(reader.tests(), reader.clues(), {
    checkout,
    shorten: createShortener([checkout]),
    secrets,
  });
}

const WORKSPACES = {
  'package.json': '{"name":"shop"}',
  'root.test.js': '',
  'p/cart/package.json': '\uFEFF{"name":"@shop/cart"}',
  'p/cart/test/package.json': '{"type":"module"}',
  'p/cart/test/a.test.js': '',
  'p/cart/test/only.test.js': '',
  'p/cart/index.js': '',
  'p/cart/node_modules/x/test/only.test.js': '',
  'p/tax/package.json': '{"scripts":{}}',
  'p/tax/test/a.test.js': '',
};
const CART = '@shop/cart (p/cart)';
const FAIL = ' FAIL  test/a.test.js > adds';
const [IN_CART, IN_TAX] = ['cart', 'tax'].map((name) => `p/${name}/test/a.test.js > adds`);

test.each([
  [
    'the one file of that name',
    ' FAIL  test/only.test.js > adds',
    ['p/cart/test/only.test.js > adds'],
    [CART],
  ],
  ['one of two files', FAIL, ['test/a.test.js > adds'], undefined],
  ['a path that is right', ` RUN  v4.1.0 ROOT\n FAIL  ${IN_TAX}`, [IN_TAX], ['p/tax']],
  ['a test of the root', ' FAIL  root.test.js > adds', ['root.test.js > adds'], undefined],
  [
    'two runs at once',
    ` RUN  v4.1.0 ROOT/p/cart\n RUN  v4.1.0 ROOT/p/tax\n${FAIL}`,
    ['test/a.test.js > adds'],
    undefined,
  ],
  [
    'a run outside the checkout',
    ' RUN  v4.1.0 /copy\n FAIL  test/only.test.js > adds',
    ['test/only.test.js > adds'],
    undefined,
  ],
  [
    'a Vitest project',
    ' RUN  v4.1.0 ROOT\n FAIL  |@shop/cart| test/a.test.js > adds',
    [`|@shop/cart| ${IN_CART}`],
    [CART],
  ],
  ['pnpm', `p/tax test: ${FAIL}\np/cart test: ${FAIL}`, [IN_TAX, IN_CART], ['p/tax', CART]],
  ['pnpm, with no test named', 'p/cart test: Done\np/tax test: Failed', ['gate'], ['p/tax']],
  ['Nx, with no file in the id', '@shop/cart: not ok 1 - adds', ['@shop/cart: adds'], [CART]],
  ['a task of any name', `p/tax verify:unit: ${FAIL}`, [IN_TAX], ['p/tax']],
  ['Turborepo', `@shop/cart:test: ${FAIL}`, [IN_CART], [CART]],
  [
    'Turborepo, with no test named',
    ' ERROR  a#test: command (ROOT/p/tax) /bin/npm run test exited (1)',
    ['gate'],
    ['p/tax'],
  ],
  ['Yarn', 'error Command failed.\nDirectory: ROOT/p/tax', ['gate'], ['p/tax']],
  [
    'Jest under npm',
    'FAIL test/a.test.js\n  ● Test suite failed to run\nnpm ERR!   at location: ROOT/p/tax',
    ['p/tax/test/a.test.js'],
    ['p/tax'],
  ],
  ['Jest at the root', 'FAIL unit p/cart/test/a.test.js (5.1 s)\n  ● cart › adds', ['cart › adds'], [CART]],
  ['a test called after a module', 'not ok 1 - index.js', ['index.js'], undefined],
  [
    'a to-do',
    "not ok 1 - later # TODO\n  ---\n  location: 'ROOT/p/tax/test/a.test.js:1:1'\n  ...",
    ['gate'],
    undefined,
  ],
  ["Node's spec reporter", 'test at p/tax/test/a.test.js:1:1\n✖ adds (1.5ms)', ['adds'], ['p/tax']],
])('in workspaces: %s', async (_, log, tests, packages) => {
  expect(await read(checkoutWith(WORKSPACES), log)).toEqual({ tests, testsTotal: tests.length, packages });
});

test.each([
  [
    {
      'a/Cargo.toml': '[package]\r\nname = "cart"\r\n',
      'b/Cargo.toml': '[package]\nname = "b"\n[[bin]]\nname = "cart"',
    },
    'error: test failed, to rerun pass `-p cart --lib`',
    ['cart (a)'],
  ],
  [
    { 'go.mod': 'module x.example/shop', 'tax/go.mod': 'module x.example/shop/tax' },
    'FAIL\tx.example/shop/tax/rates\t0.1s',
    ['x.example/shop/tax (tax)'],
  ],
  [
    { 'api/pyproject.toml': '[project]\nname = "api"', 'api/test_a.py': '', 'web/setup.py': '' },
    'FAILED test_a.py::test_b',
    ['api'],
  ],
  [{ 'app/package.json': '{"name":"app"}', 'app/a.test.js': '' }, ' FAIL  a.test.js > adds', undefined],
  [
    { 'go.mod': 'module a', 'b/package.json': '{"name":"x\\nplanted-token\\u001b[31m"}' },
    'Directory: ROOT/b',
    ['x [redacted] (b)'],
  ],
])('the packages among %j', async (files, log, packages) => {
  expect((await read(checkoutWith(files), log)).packages).toEqual(packages);
});

test("in a single package, an id stays as it was, also where it starts at the runner's own folder", async () => {
  const checkout = checkoutWith({ 'package.json': '{"name":"a"}', 'e2e/a.spec.js': '' });
  expect(await read(checkout, '  1 failed\n    a.spec.js:4:3 › adds')).toEqual({
    tests: ['a.spec.js:4:3 › adds'],
    testsTotal: 1,
  });
});

test('no link is followed', async () => {
  const outside = checkoutWith({ 'package.json': '{"name":"private"}', 'a.test.js': '' });
  const checkout = checkoutWith({ 'go.mod': 'module a', 'b/go.mod': 'module b', 'c/c.test.js': '' });
  symlinkSync(outside, join(checkout, 'linked'));
  symlinkSync(join(outside, 'package.json'), join(checkout, 'c/package.json'));
  const log = ' FAIL  linked/a.test.js > x\n FAIL  c/c.test.js > x\nDirectory: ROOT/linked';
  expect(await read(checkout, log)).toEqual({
    tests: ['linked/a.test.js > x', 'c/c.test.js > x'],
    testsTotal: 2,
  });
});

test('at most twenty packages are named', async () => {
  const folders = Array.from({ length: 25 }, (_, n) => `p${n}`);
  const checkout = checkoutWith(Object.fromEntries(folders.map((name) => [`${name}/setup.py`, ''])));
  const { packages } = await read(checkout, folders.map((name) => `Directory: ROOT/${name}`).join('\n'));
  expect(packages).toEqual(folders.slice(0, 20));
});
