import { createServer, type IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { messageOf, UsageError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Hint } from '../domain/pulls.ts';
import type { LaneSettings } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { LaneControl } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import { handlerOf, pathAsSent } from '../system/hono.ts';
import { type Listening, listen } from '../system/listen.ts';
import { LARGEST_BODY_BYTES, readBody } from './body.ts';
import { hintOf } from './hints.ts';
import { proofIn, type Sender } from './proof.ts';
import { createRefusalLog, NO_SUCH_LANE, NOT_POST, type Refusal, tooLarge, unproven } from './refusals.ts';

/** The forges themselves give up on a delivery at about this time. */
const REQUEST_TIMEOUT_MS = 10_000;

export interface WebhookOptions {
  readonly address: { readonly host: string; readonly port: number };
  readonly secret: string;
  readonly lanes: () => readonly Pick<LaneSettings, 'name' | 'strategy' | 'access'>[];
  readonly engine: { lane(name: string): Pick<LaneControl, 'hint'> };
  readonly clock: Clock;
  readonly logger: Logger;
  readonly requestTimeoutMs?: number;
}

export interface WebhookListener extends Listening {
  /** Call it once the engine has started. The hints that came before are passed on then. */
  open(): void;
}

type Outcome = { readonly refusal: Refusal } | { readonly hint: Hint | null } | 'cut-short';

/** `askForBody` is called only if the headers give no reason to refuse. */
async function receive(
  request: IncomingMessage,
  { lane, forge, secret }: { lane: string; forge: Sender; secret: string },
  askForBody: () => void,
): Promise<Outcome> {
  const { headers, method } = request;
  if (method !== 'POST') return { refusal: NOT_POST };
  if (Number(headers['content-length']) > LARGEST_BODY_BYTES) return { refusal: tooLarge(lane) };
  const proof = proofIn(headers, forge, secret);
  if (proof.kind !== 'offered') return { refusal: unproven(lane, forge, proof.kind) };
  askForBody();
  const body = await readBody(request, (chunk) => proof.update(chunk));
  if (body.kind !== 'whole') return body.kind === 'cut-short' ? body.kind : { refusal: tooLarge(lane) };
  if (!proof.holds(body.bytes)) return { refusal: unproven(lane, forge, 'wrong') };
  return { hint: hintOf(forge, headers, body.bytes) };
}

function answer(status: number, text: string): Response {
  return new Response(`${text}\n`, {
    status,
    headers: {
      'Content-Type': 'text/plain; charset=utf-8',
      ...(status === 405 && { Allow: 'POST' }),
    },
  });
}

/** Takes `POST /hooks/<lane>`, and tells that lane what to read. Close it before the engine stops. */
export async function startWebhookListener(options: WebhookOptions): Promise<WebhookListener> {
  const { secret, engine, clock, logger, requestTimeoutMs = REQUEST_TIMEOUT_MS } = options;
  const logRefusal = createRefusalLog(clock, logger);
  const { promise: opened, open } = untilOpened();

  function refuse(refusal: Refusal): Response {
    logRefusal(refusal);
    return answer(refusal.status, `${refusal.cause} ${refusal.remedy}`);
  }

  function pass(lane: string, hint: Hint): void {
    opened
      .then(() => engine.lane(lane).hint(hint))
      .catch((error: unknown) => logger.error({ lane, reason: messageOf(error) }, 'a webhook was lost'));
  }

  const app = new Hono<{ Bindings: HttpBindings }>({ getPath: pathAsSent });
  app.on('ALL', ['/hooks/:lane', '/hooks/:lane/'], async ({ req, env: { incoming, outgoing } }) => {
    const found = options.lanes().find(({ name }) => name === req.path.split('/')[2]);
    if (!found || found.access.forge === 'git' || found.strategy === 'direct') return refuse(NO_SUCH_LANE);
    const outcome = await receive(incoming, { lane: found.name, forge: found.access.forge, secret }, () => {
      if (incoming.headers.expect !== undefined) outgoing.writeContinue();
    });
    if (outcome === 'cut-short') return answer(400, 'The body was cut short.');
    if ('refusal' in outcome) return refuse(outcome.refusal);
    if (outcome.hint !== null) pass(found.name, outcome.hint);
    return answer(202, 'Accepted.');
  });
  app.notFound(() => refuse(NO_SUCH_LANE));
  app.onError((error) => {
    logger.error({ reason: error.message }, 'a webhook was lost');
    return answer(500, "That failed. The daemon's log has the cause.");
  });

  const handle = handlerOf(app, () => refuse(NO_SUCH_LANE));
  const timeouts = { requestTimeout: requestTimeoutMs, connectionsCheckingInterval: requestTimeoutMs / 10 };
  // Without the second listener, Node would invite the body of a request that is about to be refused.
  const server = createServer(timeouts, handle).on('checkContinue', handle);
  server.maxConnections = LIMITS.connections;
  server.timeout = requestTimeoutMs;
  const place = { ...options.address, name: 'webhook listener', setBy: '`webhooks.listen`' };
  const listening = await listen(server, place, UsageError);
  server.on('error', (error) => logger.warn({ reason: error.message }, 'a connection was not accepted'));
  return { ...listening, open };
}

function untilOpened(): { promise: Promise<void>; open: () => void } {
  let open = (): void => {};
  const promise = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { promise, open };
}
