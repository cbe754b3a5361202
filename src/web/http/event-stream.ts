import type { ServerResponse } from 'node:http';
import { Refusal } from '../../domain/errors.ts';

// Streams write to Node's response: Hono's `streamSSE` does not tell how far a reader has fallen behind.

/** Fewer than the connections, so that open pages never shut out `/metrics`. */
export const MAX_STREAMS = 200;
/** Well within the time after which the server, or a proxy, ends a silent connection. */
export const HEARTBEAT_MS = 15_000;

/** One server-sent event. JSON has no raw line break, so it is always one `data` line. */
export function frame(name: string, json: string): string {
  return `event: ${name}\ndata: ${json}\n\n`;
}

/** Begins a stream, given how many are open. False if the request was only for its headers. */
export function beginStream(response: ServerResponse, open: number): boolean {
  if (open >= MAX_STREAMS) {
    throw new Refusal('limit_exceeded', `${MAX_STREAMS} pages are open, which is the limit.`, 'Close one.');
  }
  // The second header keeps nginx from holding events back.
  response.writeHead(200, { 'Content-Type': 'text/event-stream', 'X-Accel-Buffering': 'no' });
  if (response.req.method === 'HEAD') response.end();
  else response.flushHeaders();
  return !response.writableEnded;
}
