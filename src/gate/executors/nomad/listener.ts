import { createServer, type IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import PQueue from 'p-queue';
import type * as z from 'zod';
import { messageOf, Refusal, UsageError } from '../../../domain/errors.ts';
import { LIMITS } from '../../../domain/limits.ts';
import type { Logger } from '../../../ports/logger.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import type { Bytes, TreeExport } from '../../../ports/transfer.ts';
import { handlerOf, pathAsSent } from '../../../system/hono.ts';
import { type Listening, listen } from '../../../system/listen.ts';
import { hashOf, type Jobs } from './jobs.ts';
import { Claim, otherProtocol, PackRequest, PROTOCOL, Report, type Work } from './protocol.ts';

/** Each is a git process that may need much memory. */
const PACKS_AT_ONCE = 4;
const MOST_CONNECTIONS = 4096;
const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 60_000, connectionsCheckingInterval: 2000 };
/** A large pack takes long before its first byte. */
const IDLE_MS = 15 * 60_000;

/** The daemon's side of one run, while a gate follows it. */
export interface Session {
  /** Aborts when the gate stops following it. */
  readonly signal: AbortSignal;
  work(node: string): Promise<Work>;
  tree(): Promise<TreeExport>;
  /** Gives the next offset. */
  log(chunk: { offset: number; bytes: Buffer; lastLine: string }): Promise<number>;
  finish(report: Report): void;
}

export interface WorkerListener extends Listening {
  /** Passes the calls of that job's worker to the session, until its signal aborts. */
  serve(jobId: string, session: Session): void;
}

interface Options {
  readonly address: { readonly host: string; readonly port: number };
  readonly jobs: Pick<Jobs, 'live' | 'claim'>;
  readonly secrets: Secrets;
  readonly logger: Logger;
}

type Env = { Bindings: HttpBindings; Variables: { jobId: string; session: Session; body: Buffer } };

function refusal(status: 400 | 401 | 409 | 411 | 413 | 429 | 503, message: string): HTTPException {
  return new HTTPException(status, { message });
}

const noToken = (): HTTPException => refusal(401, 'This needs the token of a run in progress.');

async function readBody(incoming: IncomingMessage): Promise<Buffer> {
  if (incoming.headers['transfer-encoding'] !== undefined)
    throw refusal(411, 'The body needs a Content-Length.');
  if (Number(incoming.headers['content-length']) > LIMITS.workerBodyBytes)
    throw refusal(413, `The most that a body may hold is ${LIMITS.workerBodyBytes} bytes.`);
  return Buffer.concat(await incoming.toArray());
}

function parsed<T>(schema: z.ZodType<T>, c: Context<Env>): T {
  try {
    return schema.parse(JSON.parse(c.var.body.toString()));
  } catch {
    throw refusal(400, 'The body is not what this call takes.');
  }
}

/** If it breaks off, so does the connection, which is how the worker learns of it. */
async function stream(
  c: Context<Env>,
  open: (tree: TreeExport, signal: AbortSignal) => Promise<Bytes>,
): Promise<Response> {
  const { outgoing } = c.env;
  const { session } = c.var;
  const done = new AbortController();
  const signal = AbortSignal.any([session.signal, done.signal]);
  try {
    const bytes = await open(await session.tree(), signal);
    await pipeline(bytes, outgoing, { signal }).catch(() => outgoing.destroy());
    return RESPONSE_ALREADY_SENT;
  } finally {
    done.abort();
  }
}

/** Speaks `protocol.ts`. No route is looked up, and no body is read, before the token has been found good. */
export async function startWorkerListener({
  address,
  jobs,
  secrets,
  logger,
}: Options): Promise<WorkerListener> {
  const sessions = new Map<string, { session: Session; calls: number }>();
  const packs = new PQueue({ concurrency: PACKS_AT_ONCE });
  const app = new Hono<Env>({ getPath: pathAsSent });

  function authorize(c: Context<Env>): [string, { session: Session; calls: number }] {
    const hash = hashOf(/^Bearer (.+)/.exec(c.env.incoming.headers.authorization ?? '')?.[1] ?? '');
    const job = jobs.live.find((note) => hash === (c.req.path === '/claim' ? note.tokenHash : note.keyHash));
    if (!job) throw noToken();
    const served = sessions.get(job.id);
    if (!served) throw refusal(503, 'The daemon has yet to resume this run.');
    return [job.id, served];
  }

  app.use(async (c, next) => {
    const [jobId, served] = authorize(c);
    if (served.calls >= LIMITS.workerCalls) throw refusal(429, 'This run has too many calls under way.');
    served.calls += 1;
    try {
      c.set('body', await readBody(c.env.incoming));
      // The run may have ended while the body came.
      c.set('session', authorize(c)[1].session);
      c.set('jobId', jobId);
      await next();
    } finally {
      served.calls -= 1;
    }
  });
  app.post('/claim', async (c) => {
    const { protocol, key, node } = parsed(Claim, c);
    if (!jobs.claim(c.var.jobId, key)) throw noToken();
    if (protocol === PROTOCOL) return c.json(await c.var.session.work(node));
    const reason = otherProtocol(PROTOCOL, protocol);
    c.var.session.finish({ result: 'error', reason });
    throw refusal(409, reason);
  });
  const repository = (c: Context<Env>): number => Number(c.req.param('at'));
  app.post('/tags/:at', async (c) => c.json(await (await c.var.session.tree()).tags(repository(c))));
  app.post('/pack/:at', (c) => {
    const ids = parsed(PackRequest, c);
    return packs.add(() => stream(c, (tree, signal) => tree.pack(repository(c), ids, signal)));
  });
  app.post('/lfs/:at/:oid', (c) =>
    stream(c, (tree, signal) => tree.lfsObject(repository(c), c.req.param('oid'), signal)),
  );
  app.post('/log', async (c) => {
    const { offset, line = '' } = c.req.query();
    return c.json(await c.var.session.log({ offset: Number(offset), bytes: c.var.body, lastLine: line }));
  });
  app.post('/result', (c) => {
    c.var.session.finish(parsed(Report, c));
    return c.json(null);
  });

  const answer = (status: number, text: string): Response =>
    new Response(`${secrets.redact(text)}\n`, { status, headers: { Connection: 'close' } });
  app.onError((error, c) => {
    if (error instanceof HTTPException) return answer(error.status, error.message);
    if (error instanceof Refusal) return answer(400, error.explanation);
    if (c.var.session?.signal.aborted) return answer(503, 'The daemon is stopping or reloading.');
    logger.warn({ job: c.var.jobId, reason: messageOf(error) }, "a worker's call failed");
    return answer(500, messageOf(error));
  });

  const server = createServer(
    TIMEOUTS,
    handlerOf(app, () => answer(401, noToken().message)),
  );
  server.maxConnections = MOST_CONNECTIONS;
  server.timeout = IDLE_MS;
  const listening = await listen(
    server,
    { ...address, name: 'worker listener', setBy: '`workers.listen`' },
    UsageError,
  );
  server.on('error', (error) => logger.warn({ reason: error.message }, 'a connection was not accepted'));
  return {
    ...listening,
    serve(jobId, session) {
      sessions.set(jobId, { session, calls: 0 });
      session.signal.addEventListener('abort', () => sessions.delete(jobId));
    },
  };
}
