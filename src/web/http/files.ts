import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { type Routes, respond } from './server.ts';

const { resolve } = createRequire(import.meta.url);
const inPackage = (...parts: string[]): string => join(dirname(resolve('merge-lane/package.json')), ...parts);

export function readAsset(name: string): string {
  return readFileSync(inPackage('src/web/assets', name), 'utf8');
}

/** The ES module that lies beside a Preact entry point's CommonJS file. */
export function readLibrary(name: string): string {
  return readFileSync(resolve(name).replace(/\.js$/, '.mjs'), 'utf8');
}

/** A page at `/`, with the styles, the icon and the compiled scripts. All are read now, so no request names a file. */
export function pageRoutes(html: string): Routes {
  const routes: Routes = new Hono();
  const folders = { assets: inPackage('src/web/assets'), page: inPackage('dist/src/web/page') };
  for (const [prefix, dir] of Object.entries(folders)) {
    for (const name of readdirSync(dir, { recursive: true, encoding: 'utf8' })) {
      if (/\.(css|js|svg)$/.test(name))
        addFile(routes, `/${prefix}/${name}`, readFileSync(join(dir, name), 'utf8'));
    }
  }
  return routes.get('/', () => respond('text/html; charset=utf-8', html));
}

export function addFile(routes: Routes, path: string, text: string): void {
  routes.get(path, () => respond(getMimeType(path) ?? 'application/octet-stream', text));
}
