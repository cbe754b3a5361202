import type { Database, Statement } from 'better-sqlite3';
import { asStateFault } from './faults.ts';

type Value = string | number | null;

/**
 * A database with its statements cached, and hooks around its outermost transaction.
 * Write a bound limit as `LIMIT +?`: with a bare `?`, SQLite compiles the statement again on every call.
 */
export class Connection {
  readonly #db: Database;
  readonly #statements = new Map<string, Statement<Value[]>>();
  readonly #atomically: (work: () => unknown) => unknown;
  readonly #onRollback: (() => void)[] = [];
  #onCommit: (() => void)[] = [];

  constructor(db: Database) {
    this.#db = db;
    this.#atomically = db.transaction((work: () => unknown) => work());
  }

  run(sql: string, ...values: Value[]): { changes: number; id: number } {
    const result = this.#execute(sql, (statement) => statement.run(...values));
    return { changes: result.changes, id: Number(result.lastInsertRowid) };
  }

  /** The first column of each result. */
  column<T extends Value>(sql: string, ...values: Value[]): T[] {
    return this.#execute(sql, (statement) => statement.pluck().all(...values) as T[]);
  }

  /** The first column of each result, which holds JSON that this program wrote. */
  records<T>(sql: string, ...values: Value[]): T[] {
    return this.column<string>(sql, ...values).map((body) => JSON.parse(body) as T);
  }

  transaction<T>(work: () => T): T {
    if (this.#db.inTransaction) return work();
    let result: T;
    try {
      result = this.#atomically(work) as T;
    } catch (error) {
      this.#onCommit = [];
      for (const forget of this.#onRollback) forget();
      throw asStateFault(error, this.#db.name);
    }
    for (const announce of this.#onCommit.splice(0)) announce();
    return result;
  }

  /** For the transaction in progress. */
  afterCommit(announce: () => void): void {
    this.#onCommit.push(announce);
  }

  /** For every transaction: a cache may hold what was never stored. */
  afterRollback(forget: () => void): void {
    this.#onRollback.push(forget);
  }

  #execute<T>(sql: string, use: (statement: Statement<Value[]>) => T): T {
    try {
      const statement = this.#statements.get(sql) ?? this.#db.prepare<Value[]>(sql);
      this.#statements.set(sql, statement);
      return use(statement);
    } catch (error) {
      throw asStateFault(error, this.#db.name);
    }
  }
}
