import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Place {
  readonly host: string;
  readonly port: number;
  /** For errors: what is served, and where its address is set. */
  readonly name: string;
  readonly setBy: string;
}

export interface Listening {
  readonly url: string;
  readonly close: () => Promise<void>;
}

export function authority(host: string, port: number): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

function explain(error: NodeJS.ErrnoException, setBy: string): [cause: string, remedy: string] {
  switch (error.code) {
    case 'EADDRINUSE':
      return ['the port is in use', `Stop the program that has it, or give another port in ${setBy}.`];
    case 'EACCES':
      return ['this user may not take that port', `Give a port above 1023 in ${setBy}.`];
    default:
      return [error.message, `Give an address of this machine in ${setBy}.`];
  }
}

/** Throws a `Failure` if the address cannot be had. */
export async function listen(
  server: Server,
  { host, port, name, setBy }: Place,
  Failure: new (message: string, remedy: string) => Error,
): Promise<Listening> {
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    const [cause, remedy] = explain(error, setBy);
    throw new Failure(`The ${name} cannot listen on ${authority(host, port)}: ${cause}.`, remedy);
  });
  return {
    url: `http://${authority(host, (server.address() as AddressInfo).port)}/`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
