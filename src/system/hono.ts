import type { RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import type { Hono } from 'hono';

/** For Hono's `getPath`: a path is matched as it was sent, neither decoded nor normalised. */
export function pathAsSent(_: Request, more?: { env?: HttpBindings }): string {
  return more?.env?.incoming.url?.split('?')[0] ?? '';
}

/** `whenMalformed` answers a request whose Host and path do not make a URL, and which so never reaches the app. */
export function handlerOf(
  app: Pick<Hono<{ Bindings: HttpBindings }>, 'fetch'>,
  whenMalformed: () => Response,
): RequestListener {
  // The forge clients rely on Node's own Request and Response.
  const handle = getRequestListener(app.fetch, { overrideGlobalObjects: false, errorHandler: whenMalformed });
  return (request, response) => void handle(request, response);
}
