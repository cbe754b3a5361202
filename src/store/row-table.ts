import assert from 'node:assert/strict';
import type { RowId } from '../domain/ids.ts';
import { isFinal, type NewRow, type Row } from '../domain/rows.ts';
import type { RowTable } from '../ports/store.ts';
import type { Connection } from './connection.ts';

const CACHED_ROWS = 20_000;
/** Rows that have ended are read for a short while, and would otherwise fill the cache of every busy lane. */
const CACHED_ENDED_ROWS = 500;

/** The coordinator reads the front of the queue at every decision, so reads are served from memory. */
export function createRowTable(db: Connection, lane: string, owner: string): RowTable {
  const cache = new Map<RowId, Row>();
  const ended = new Set<RowId>();
  const lists = new Map<string, readonly Row[]>();
  let count: number | null = null;
  db.afterRollback(() => {
    cache.clear();
    ended.clear();
    lists.clear();
    count = null;
  });

  function remember(row: Row): Row {
    if (cache.size >= CACHED_ROWS) cache.clear();
    cache.set(row.id, row);
    if (isFinal(row) && ended.add(row.id).size > CACHED_ENDED_ROWS) {
      const [oldest = row.id] = ended;
      ended.delete(oldest);
      cache.delete(oldest);
    }
    return row;
  }

  function get(id: RowId): Row {
    const cached = cache.get(id);
    if (cached) return cached;
    const [stored] = db.records<NewRow>('SELECT body FROM rows WHERE id = ?', id);
    assert(stored, `row ${id} is not stored`);
    return remember({ ...stored, id });
  }

  const select = (where: string, ...values: (string | number)[]): Row[] =>
    db.column<RowId>(`SELECT id FROM rows WHERE lane = ? AND ${where}`, lane, ...values).map(get);

  return {
    get,
    insert(row) {
      db.run('UPDATE rows SET withdrawn_seq = NULL WHERE lane = ? AND pr = ?', lane, String(row.pr));
      const { id } = db.run(
        'INSERT INTO rows (lane, owner, pr, state, urgent, priority, body) VALUES (?, ?, ?, ?, ?, ?, ?)',
        lane,
        owner,
        String(row.pr),
        row.state,
        Number(row.urgent),
        row.priority,
        JSON.stringify(row),
      );
      lists.clear();
      if (count !== null) count += 1;
      return remember({ ...row, id });
    },
    update(row) {
      assert(!isFinal(get(row.id)), `row ${row.id} has already ended`);
      const withdrawnSeq = row.state === 'failed' || row.state === 'dequeued' ? row.endedSeq : null;
      const [rowOwner] = db.column<string>(
        'UPDATE rows SET state = ?, urgent = ?, priority = ?, withdrawn_seq = ?, body = ? WHERE id = ? RETURNING owner',
        row.state,
        Number(row.urgent),
        row.priority,
        withdrawnSeq,
        JSON.stringify(row),
        row.id,
      );
      lists.clear();
      if (count !== null && rowOwner === owner && isFinal(row)) count -= 1;
      remember(row);
    },
    adopt(id) {
      if (db.run('UPDATE rows SET owner = ? WHERE id = ? AND owner != ?', owner, id, owner).changes === 0)
        return;
      lists.clear();
      count = null;
    },
    owns: (id) => db.column('SELECT 1 FROM rows WHERE id = ? AND owner = ?', id, owner).length > 0,
    latest: (pr) => select('pr = ? ORDER BY id DESC LIMIT 1', String(pr))[0] ?? null,
    before: ({ pr, id }, limit) =>
      select('pr = ? AND id < ? ORDER BY id DESC LIMIT +?', String(pr), id, limit),
    newest: () => select('id = (SELECT max(id) FROM rows WHERE lane = ?)', lane)[0] ?? null,
    latestAt: (pr, head) =>
      select('pr = ? ORDER BY id DESC', String(pr)).find(
        (row) => row.head === head || row.requestedSha === head,
      ) ?? null,
    list(state, limit = -1) {
      const key = `${state} ${limit}`;
      const rows =
        lists.get(key) ??
        select(
          'owner = ? AND state = ? ORDER BY urgent DESC, priority DESC, id LIMIT +?',
          owner,
          state,
          limit,
        );
      lists.set(key, rows);
      return rows;
    },
    count() {
      const sql =
        "SELECT count(*) FROM rows WHERE lane = ? AND owner = ? AND state IN ('waiting', 'not_ready')";
      count ??= db.column<number>(sql, lane, owner)[0] ?? 0;
      return count;
    },
    withdrawnAfter: (seq) => select('withdrawn_seq > ? ORDER BY withdrawn_seq', seq),
  };
}
