import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { explain } from '../../src/rpc/errors.ts';
import { openDatabase } from '../../src/store/database.ts';
import { asStateFault } from '../../src/store/faults.ts';
import { createStore } from '../../src/store/store.ts';
import { scratchDir } from '../support/basics.ts';

function open(dir = scratchDir()) {
  const store = createStore(openDatabase(dir), systemClock);
  onTestFinished(() => store.close());
  return { dir, file: join(dir, 'lane.db'), store, lane: store.lane('app', 'daemon') };
}

const pause = { type: 'paused', reason: 'a test' } as const;

test('numbers events without a gap, across lanes, rollbacks and restarts', async () => {
  const { dir, store, lane } = open();
  const heard = [];
  store.events.subscribe((event) => heard.push(event.seq));
  lane.append(pause);
  expect(() =>
    lane.transaction(() => {
      lane.append(pause);
      throw new Error('undone');
    }),
  ).toThrow('undone');
  store.lane('other', 'daemon').append(pause);
  await expect.poll(() => heard).toEqual([1, 2]);
  store.close();

  const again = open(dir);
  expect(again.lane.append(pause)).toMatchObject({ seq: 3, store_id: store.events.storeId });
  expect(again.store.events.read({ after: 0, limit: 9, lane: 'app' }).map((event) => event.seq)).toEqual([
    1, 3,
  ]);
});

test('a certificate holds for one gate, one tree and one digest', () => {
  const { certificates } = open().lane;
  const key = { gate: null, inputs: 'tree', digest: 'digest' };
  const certificate = { tree: 'tree', digest: 'digest', atMs: 1 };
  certificates.save(key, certificate);
  const others = [{ gate: 'api' }, { inputs: 'other' }, { digest: 'other' }].map((change) => ({
    ...key,
    ...change,
  }));
  for (const other of others) certificates.revoke(other);
  expect([key, ...others].map((each) => certificates.get(each))).toEqual([certificate, null, null, null]);
});

test('a state directory has one owner at a time', () => {
  const { dir, store } = open();
  expect(() => openDatabase(dir)).toThrow('another merge-lane process');
  store.close();
  expect(open(dir).store.events.lastSeq()).toBe(0);
});

test.for([
  ['newer', (file) => new Sqlite(file).exec('PRAGMA user_version = 99').close(), 'from a newer merge-lane'],
  ['not a database', (file) => writeFileSync(file, 'notes to self\n'.repeat(500)), 'is damaged'],
  ['cut short', (file) => truncateSync(file, 10_000), 'is damaged'],
  [
    'overwritten in the middle',
    (file) => writeFileSync(file, readFileSync(file).fill(0xff, 8192, 30_000)),
    'is damaged',
  ],
  [
    "another program's",
    (file) => new Sqlite(file).exec('PRAGMA application_id = 7').close(),
    'another program',
  ],
] as const)('a database that is %s is refused with a remedy, and left untouched', ([, spoil, cause]) => {
  const { dir, file, store, lane } = open();
  lane.append(pause);
  store.close();
  spoil(file);
  const before = readFileSync(file);

  expect(() => openDatabase(dir)).toThrow(
    expect.objectContaining({
      message: expect.stringContaining(cause),
      remedy: expect.stringContaining('not changed'),
    }),
  );
  expect(readFileSync(file).equals(before)).toBe(true);
});

test('damage that start-up did not see, in a large database, is a fault of the disk with its remedy', () => {
  const { dir, file, store, lane } = open();
  lane.append(pause);
  lane.notes.set('history', 'x'.repeat(17 * 2 ** 20));
  store.close();
  const db = new Sqlite(file);
  const page = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'events_by_lane'").pluck().get();
  db.close();
  writeFileSync(file, readFileSync(file).fill(0xff, (page - 1) * 4096, page * 4096));

  const again = open(dir);
  const damage = expect.objectContaining({
    kind: 'disk',
    message: expect.stringContaining(`${file} is damaged`),
    remedy: expect.stringContaining('backup'),
  });
  expect(() => again.store.events.read({ after: 0, limit: 1, lane: 'app' })).toThrow(damage);
  expect(() => again.lane.append(pause)).toThrow(damage);
});

test('a full disk is named to the caller, and loses no number', () => {
  const database = openDatabase(scratchDir());
  onTestFinished(() => database.close());
  const lane = createStore(database, systemClock).lane('app', 'daemon');
  const long = { ...pause, reason: 'x'.repeat(100_000) };
  database.db.pragma('max_page_count = 1');
  expect(() => lane.append(long)).toThrow(
    expect.toSatisfy((error) => /no space/.test(explain(error).message)),
  );
  database.db.pragma('max_page_count = 1000');
  expect(lane.append(long).seq).toBe(1);
});

test('work that carries on after a full disk undid its transaction stores nothing', () => {
  const database = openDatabase(scratchDir());
  onTestFinished(() => database.close());
  const lane = createStore(database, systemClock).lane('app', 'daemon');
  database.db.pragma('max_page_count = 1');
  expect(() =>
    lane.transaction(() => {
      lane.notes.set('before', 1);
      expect(() => lane.notes.set('long', 'x'.repeat(100_000))).toThrow('no space');
      lane.append(pause);
    }),
  ).toThrow(expect.objectContaining({ kind: 'disk' }));
  expect([lane.notes.list('').size, lane.events.lastSeq()]).toEqual([0, 0]);
});

test.for(['SQLITE_IOERR_WRITE', 'SQLITE_IOERR_SHMSIZE', 'SQLITE_CANTOPEN', 'SQLITE_READONLY'])(
  '%s is a fault of the disk, with a remedy',
  (code) => {
    expect(asStateFault(new Sqlite.SqliteError('it failed', code), 'lane.db')).toMatchObject({
      kind: 'disk',
      remedy: expect.stringContaining('free space'),
    });
  },
);

test('a state directory that is a file is refused with a remedy', () => {
  const file = join(scratchDir(), 'state');
  writeFileSync(file, '');
  expect(() => openDatabase(file)).toThrow(`the state directory ${file} cannot be used`);
});

test('names are data, whatever they hold', () => {
  const { lane } = open();
  const name = `x'); DROP TABLE flakes; --%_`;
  lane.ofGate(name).flakes.add({ test: name, tree: 't', atMs: 1 });
  lane.notes.set(name, [name]);
  lane.notes.set('x-other', 1);
  expect(lane.ofGate(name).flakes.list()).toMatchObject([{ test: name, count: 1, trees: ['t'] }]);
  expect([...lane.notes.list("x'")]).toEqual([[name, [name]]]);
});
