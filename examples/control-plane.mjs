#!/usr/bin/env node
// A small control plane. It keeps all that it knows in one folder:
//
//   queue/*.json     put a row here, as {"lane": "app", "pr": 12, "meta": {"author": "bot-7"}}, then wake the lane
//   state.json       certificates, flakes, and the last event seen
//   inbox/<author>/  one file for each failure of that author's PRs
//
// Usage: node control-plane.mjs SOCKET FOLDER
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';

const [socketPath, folder] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: node control-plane.mjs SOCKET FOLDER');
  process.exit(64);
}
const queue = join(folder, 'queue');
const stateFile = join(folder, 'state.json');

/** Whole or not at all, and on disk before the event is acknowledged. */
function save(file, value) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.new`, `${JSON.stringify(value, null, 2)}\n`, { flush: true });
  renameSync(`${file}.new`, file);
}

const load = (file) => JSON.parse(readFileSync(file, 'utf8'));
const loadState = () =>
  existsSync(stateFile) ? load(stateFile) : { seen: {}, certificates: {}, flakes: [] };

function offered(lane) {
  return readdirSync(queue)
    .filter((name) => name.endsWith('.json'))
    .sort()
    .flatMap((name) => {
      try {
        const { lane: wanted, ...row } = load(join(queue, name));
        return wanted === lane ? [{ file: join(queue, name), row }] : [];
      } catch (error) {
        console.error(`Skipping ${name}: ${error.message}`);
        return [];
      }
    });
}

/** A row is offered until the lane has said what became of it, so a lost answer loses nothing. */
function withdraw({ lane, pr, requested_sha }) {
  for (const { file, row } of offered(lane)) {
    const sameHead = !row.head_sha || !requested_sha || requested_sha.startsWith(row.head_sha);
    if (String(row.pr) === String(pr) && sameHead) rmSync(file);
  }
}

function deliverFailure(event) {
  // `meta` is the caller's text, and must not choose a path.
  const author = String(event.meta?.author ?? 'unknown')
    .replace(/[^\w-]/g, '_')
    .slice(0, 100);
  const { pr, head_sha, kind, reason, tests, paths, excerpt, failure_excerpt, fails_with } = event;
  const file = join(folder, 'inbox', author, `${event.store_id}-${event.seq}.json`);
  save(file, { pr, head_sha, kind, reason, tests, paths, excerpt, failure_excerpt, fails_with });
}

const methods = {
  'lane.batch': ({ lane }) => ({ rows: offered(lane).map(({ row }) => row) }),

  'lane.event'(event) {
    const state = loadState();
    // An event comes again if its acknowledgement was lost.
    if (event.seq <= (state.seen[event.store_id] ?? 0)) return 'repeat';
    if (event.type === 'queued' || (event.type === 'ignored' && event.code !== 'unreachable'))
      withdraw(event);
    if (event.type === 'failed') deliverFailure(event);
    if (event.type === 'flake') state.flakes.push({ test: event.test, tree: event.tree, at: event.at });
    if (event.type === 'certified') state.certificates[event.tree] = { commit: event.commit, at: event.at };
    state.seen[event.store_id] = event.seq;
    save(stateFile, state);
    return 'stored';
  },

  // Put your own rule here. With none, the safe answer is no.
  'lane.authorize': () => ({ authorized: false, reason: 'the caller has gone, and nobody else may say yes' }),
};

function answer(line) {
  let id = null;
  try {
    const request = JSON.parse(line);
    id = request.id;
    if (!Object.hasOwn(methods, request.method))
      return { id, error: { code: -32601, message: 'Method not found' } };
    return { id, result: methods[request.method](request.params) };
  } catch (error) {
    return { id, error: { code: -32603, message: error.message } };
  }
}

mkdirSync(queue, { recursive: true });
if (lstatSync(socketPath, { throwIfNoEntry: false })?.isSocket()) rmSync(socketPath);
createServer((socket) => {
  let unread = '';
  socket.setEncoding('utf8').on('error', () => {});
  socket.on('data', (text) => {
    const lines = (unread + text).split('\n');
    unread = lines.pop();
    for (const line of lines) socket.write(`${JSON.stringify({ jsonrpc: '2.0', ...answer(line) })}\n`);
  });
}).listen(socketPath, () => console.log(`Listening on ${socketPath}`));
