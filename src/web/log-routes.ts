import { Refusal } from '../domain/errors.ts';
import type { LogReader } from '../ports/gate.ts';
import { type Routes, respond } from './http/server.ts';

const LINES = { usual: 500, most: 1000 };
const LONGEST_SEARCH = 200;

function positive(name: string, written: string | undefined): number | null {
  if (written === undefined) return null;
  if (/^[1-9]\d{0,14}$/.test(written)) return Number(written);
  throw new Refusal('invalid_params', `\`${name}\` is not a number of lines.`, 'Give a whole number from 1.');
}

const json = (value: unknown): Response => respond('application/json', JSON.stringify(value));

/** What the log viewer asks for. With no `line`, the log's end. */
export function addLogRoutes(routes: Routes, logs: LogReader): void {
  routes.get('/log', async (c) => {
    const { run = '', line, count } = c.req.query();
    const wanted = Math.min(positive('count', count) ?? LINES.usual, LINES.most);
    return json(await logs.lines(run, positive('line', line), wanted));
  });
  routes.get('/log/failures', async (c) => json(await logs.failures(c.req.query('run') ?? '')));
  routes.get('/log/search', async (c) => {
    const { run = '', q = '' } = c.req.query();
    if (q === '' || q.length > LONGEST_SEARCH || q.includes('\n')) {
      const remedy = `Give 1 to ${LONGEST_SEARCH} characters, on one line.`;
      throw new Refusal('invalid_params', 'That cannot be searched for.', remedy);
    }
    return json(await logs.search(run, q, c.req.raw.signal));
  });
}
