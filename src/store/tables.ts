import { asSeen } from '../domain/candidates.ts';
import type { TreeHash } from '../domain/ids.ts';
import type { LandingPlan } from '../domain/plans.ts';
import type { Certificate, CertificateKey, Run } from '../domain/runs.ts';
import type { Notes } from '../ports/notes.ts';
import type { CertificateTable, FlakeTable, PlanTable, RunTable } from '../ports/store.ts';
import type { Connection } from './connection.ts';

const TREES_SHOWN_PER_FLAKE = 50;

export function createRunTable(db: Connection, lane: string): RunTable {
  return {
    save: (run) =>
      db.transaction(() => {
        const body = JSON.stringify(run);
        if (db.run('UPDATE runs SET body = ? WHERE id = ?', body, run.id).changes > 0) return;
        const sql = 'INSERT INTO runs (id, lane, tree, live, body) VALUES (?, ?, ?, 1, ?)';
        const { id } = db.run(sql, run.id, lane, asSeen(run).tree, body);
        for (const step of run.candidate.steps) db.run('INSERT INTO run_rows VALUES (?, ?)', step.row, id);
      }),
    get: (id) => db.records<Run>('SELECT body FROM runs WHERE lane = ? AND id = ?', lane, id)[0] ?? null,
    retire: (id) => void db.run('UPDATE runs SET live = 0 WHERE id = ?', id),
    live: () =>
      db.records('SELECT body FROM runs INDEXED BY runs_live WHERE lane = ? AND live ORDER BY number', lane),
    onInputs: (inputs) =>
      db.records('SELECT body FROM runs WHERE lane = ? AND tree = ? ORDER BY number', lane, inputs),
    idsWith: (row) =>
      db.column<string>(
        'SELECT id FROM run_rows JOIN runs ON number = run WHERE row_id = ? ORDER BY run',
        row,
      ),
  };
}

/** The table has no column for a gate's name, so the name is stored in front of the digest. */
function columnsOf({ gate, inputs, digest }: CertificateKey): [tree: string, digest: string] {
  return [inputs, gate === null ? digest : `${gate} ${digest}`];
}

export function createCertificateTable(db: Connection, lane: string): CertificateTable {
  const first = (where: string, ...values: string[]): Certificate | null =>
    db.records<Certificate>(
      `SELECT body FROM certificates WHERE lane = ? AND ${where}`,
      lane,
      ...values,
    )[0] ?? null;
  return {
    save(key, certificate) {
      const sql = 'INSERT OR IGNORE INTO certificates VALUES (?, ?, ?, ?, ?)';
      db.run(sql, lane, ...columnsOf(key), certificate.atMs, JSON.stringify(certificate));
    },
    revoke: (key) =>
      void db.run(
        'DELETE FROM certificates WHERE lane = ? AND tree = ? AND digest = ?',
        lane,
        ...columnsOf(key),
      ),
    get: (key) => first('tree = ? AND digest = ?', ...columnsOf(key)),
    latest: (tree) => first("tree = ? AND instr(digest, ' ') = 0 ORDER BY at_ms DESC LIMIT 1", tree),
  };
}

export function createPlanTable(db: Connection, lane: string): PlanTable {
  return {
    save: (plan, open) =>
      void db.run(
        'INSERT OR REPLACE INTO plans VALUES (?, ?, ?, ?)',
        plan.id,
        lane,
        Number(open),
        JSON.stringify(plan),
      ),
    open: () =>
      db.records('SELECT body FROM plans INDEXED BY plans_open WHERE lane = ? AND open ORDER BY id', lane),
    noteCommit: (commit, plan) =>
      void db.run('INSERT OR REPLACE INTO plan_commits VALUES (?, ?, ?)', lane, commit, plan),
    behind(commit) {
      const sql = 'SELECT body FROM plan_commits AS c JOIN plans ON id = plan WHERE c.lane = ? AND sha = ?';
      return db.records<LandingPlan>(sql, lane, commit)[0] ?? null;
    },
  };
}

export function createFlakeTable(db: Connection, lane: string): FlakeTable {
  return {
    add: ({ test, tree, atMs }) =>
      db.run('INSERT OR IGNORE INTO flakes VALUES (?, ?, ?, ?)', lane, test, tree, atMs).changes > 0,
    has: (test) =>
      db.column('SELECT 1 FROM flakes WHERE lane = ? AND test = ? LIMIT 1', lane, test).length > 0,
    list: (only) =>
      db
        .records<[string, number, TreeHash[]]>(
          `SELECT json_array(test, max(at_ms), json_group_array(tree ORDER BY at_ms)) FROM flakes
           WHERE lane = ? AND test = coalesce(?, test) GROUP BY test ORDER BY count(*) DESC, test`,
          lane,
          only ?? null,
        )
        .map(([test, lastMs, trees]) => ({
          test,
          count: trees.length,
          trees: trees.slice(-TREES_SHOWN_PER_FLAKE),
          last_seen: new Date(lastMs).toISOString(),
        })),
  };
}

export function createNotes(db: Connection, scope: string): Notes {
  return {
    get: (key) => db.records('SELECT body FROM notes WHERE scope = ? AND key = ?', scope, key)[0],
    set: (key, value) =>
      void db.run('INSERT OR REPLACE INTO notes VALUES (?, ?, ?)', scope, key, JSON.stringify(value)),
    delete: (key) => void db.run('DELETE FROM notes WHERE scope = ? AND key = ?', scope, key),
    list(prefix) {
      const sql = 'SELECT json_array(key, json(body)) FROM notes WHERE scope = ? AND instr(key, ?) = 1';
      return new Map(db.records<[string, unknown]>(sql, scope, prefix));
    },
  };
}
