import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { delimiter, join, resolve } from 'node:path';

/** On PATH, unless the variable names it or its folder. */
export function findProgram(name: string, variable: string) {
  const named = process.env[variable];
  const folders = named ? [named] : (process.env.PATH ?? '').split(delimiter);
  const places = [...folders.map((folder) => join(folder, name)), ...(named ? [named] : [])];
  for (const place of places) {
    try {
      accessSync(place, constants.X_OK);
      return resolve(place);
    } catch {}
  }
  throw new Error(`These tests need \`${name}\`. Put it on PATH, or name it in ${variable}.`);
}

export async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/**
 * For a server that is started later, or again. It lies below the range that the kernel gives to outgoing connections
 * and to `listen(0)`, so none of them can take it meanwhile. Each test process draws from a part of its own.
 */
export async function steadyPort() {
  const first = 12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 64) * 300;
  for (;;) {
    const port = first + (drawn++ % 300);
    const probe = createServer();
    const isFree = await once(probe.listen(port, '127.0.0.1'), 'listening').then(Boolean, () => false);
    if (!isFree) continue;
    await once(probe.close(), 'close');
    return port;
  }
}
let drawn = 0;
