import type { Clock } from '../ports/clock.ts';
import type { LaneStore, Store } from '../ports/store.ts';
import { Connection } from './connection.ts';
import type { OpenDatabase } from './database.ts';
import { EventLog } from './event-log.ts';
import { createRowTable } from './row-table.ts';
import {
  createCertificateTable,
  createFlakeTable,
  createNotes,
  createPlanTable,
  createRunTable,
} from './tables.ts';

const NEXT_ID =
  'INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value';

export function createStore(database: OpenDatabase, clock: Clock): Store {
  const db = new Connection(database.db);
  const events = new EventLog(db, clock, (seq) => database.seen?.record({ seq }));
  const nextId: LaneStore['nextId'] = (kind) =>
    db.transaction(() => {
      const id = Number(db.column<number>(NEXT_ID, kind)[0]);
      db.afterCommit(() => database.seen?.record({ [kind]: id }));
      return id;
    });
  return {
    events,
    notes: (scope) => createNotes(db, scope),
    close: () => database.close(),
    lane: (name, owner): LaneStore => ({
      events,
      transaction: (work) => db.transaction(work),
      append: (draft) => events.append(name, draft),
      eventsOf: (row) => events.about(row),
      nextId,
      rows: createRowTable(db, name, owner),
      runs: createRunTable(db, name),
      certificates: createCertificateTable(db, name),
      plans: createPlanTable(db, name),
      notes: createNotes(db, `lane/${name}`),
      ofGate(gate) {
        // No lane's name holds a slash.
        const scope = gate === undefined ? name : `${name}/${gate}`;
        return { flakes: createFlakeTable(db, scope), notes: createNotes(db, `lane/${scope}`) };
      },
    }),
  };
}
