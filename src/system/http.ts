import { request as http, type IncomingMessage } from 'node:http';
import { request as https } from 'node:https';

interface Sent {
  readonly method: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Buffer | undefined;
  /** How long the other side may send nothing. */
  readonly idleMs: number;
  readonly signal?: AbortSignal | undefined;
}

/** Not `fetch` or undici, whose parser takes 60 MB to load, in the daemon and in each worker. No proxy is used. */
export function sendRequest(url: string, { body, idleMs, ...options }: Sent): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const request = (url.startsWith('https:') ? https : http)(url, { ...options, timeout: idleMs }, resolve);
    request.on('timeout', () => request.destroy(new Error(`no reply in ${idleMs / 1000} s`)));
    // A host with several addresses fails with one error for each, and no message of its own.
    request.on('error', (error) => reject(error instanceof AggregateError ? error.errors[0] : error));
    request.end(body);
  });
}
