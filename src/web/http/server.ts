import { createServer, type IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { Refusal, type RefusalCode, UsageError } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { DashboardSettings } from '../../domain/settings.ts';
import type { Logger } from '../../ports/logger.ts';
import { type Listening, listen } from '../../system/listen.ts';
import { handlerOf, pathAsSent } from '../../system/hono.ts';
import { foreignPart } from './guard.ts';

/** A handler finds Node's own request and response in `env`. */
export type Routes = Hono<{ Bindings: HttpBindings }>;

export interface WebServerOptions {
  readonly settings: DashboardSettings;
  /** For errors: what is served, and where its address is set. */
  readonly name: string;
  readonly setBy: string;
  readonly hostRemedy: string;
  /** What the pages may load, besides their own scripts and styles. */
  readonly policy: readonly string[];
  readonly routes: Routes;
  readonly logger: Logger;
}

export type WebServer = Listening;

const REQUEST_TIMEOUT_MS = 10_000;
const IDLE_TIMEOUT_MS = 60_000;
const STATUSES: Partial<Record<RefusalCode, number>> = { unknown_run: 404, limit_exceeded: 503 };
const BASE_POLICY = [
  "default-src 'none'",
  "connect-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

/** The length is given here, since the answer to HEAD has no body to measure. */
export function respond(type: string, body: string, status = 200, more = {}): Response {
  const headers = { 'Content-Type': type, 'Content-Length': `${Buffer.byteLength(body)}`, ...more };
  return new Response(body, { status, headers });
}

const refuse = (status: number, text: string, headers = {}): Response =>
  respond('text/plain; charset=utf-8', `${text}\n`, status, headers);
const notFound = (): Response => refuse(404, 'There is no such page.');

function guard({ headers, method }: IncomingMessage, options: WebServerOptions): Response | null {
  const foreign = foreignPart(headers, options.settings);
  if (foreign === 'host') return refuse(403, `This server is not known by that name. ${options.hostRemedy}`);
  if (foreign === 'origin') return refuse(403, 'This server answers only its own pages.');
  if (method === 'GET' || method === 'HEAD') return null;
  const text = 'This server is read-only. Use the merge-lane command to change a lane.';
  return refuse(405, text, { Allow: 'GET, HEAD', Connection: 'close' });
}

/** Serves GET and HEAD, to its own pages only. */
export async function startWebServer(options: WebServerOptions): Promise<WebServer> {
  const { settings, logger } = options;
  const headers = new Headers({
    'Content-Security-Policy': [...BASE_POLICY, ...options.policy].join('; '),
    'Cross-Origin-Resource-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
    'Referrer-Policy': 'no-referrer',
    'Cache-Control': 'no-store',
  });
  const app: Routes = new Hono({ getPath: pathAsSent });
  app.use(async (c, next) => guard(c.env.incoming, options) ?? next());
  app.route('/', options.routes).notFound(notFound);
  app.onError((error, c) => {
    if (error instanceof Refusal)
      return refuse(STATUSES[error.code] ?? 400, `${error.message} ${error.remedy}`);
    logger.error({ path: c.req.path, reason: error.message }, 'a page was not served');
    return refuse(500, "That failed. The daemon's log has the cause.");
  });

  const timeouts = { requestTimeout: REQUEST_TIMEOUT_MS, connectionsCheckingInterval: REQUEST_TIMEOUT_MS };
  const server = createServer(timeouts, (request, response) => {
    // Set here and not by Hono's middleware, so that event streams and malformed requests get them too.
    response.setHeaders(headers);
    handlerOf(app, () => guard(request, options) ?? notFound())(request, response);
  });
  server.maxConnections = LIMITS.connections;
  // This also ends a stream whose reader has stopped reading.
  server.timeout = IDLE_TIMEOUT_MS;
  const listening = await listen(server, { ...options, ...settings }, UsageError);
  server.on('error', (error) => logger.warn({ reason: error.message }, 'a connection was not accepted'));
  return listening;
}
