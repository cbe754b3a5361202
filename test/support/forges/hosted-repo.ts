import { execFile, spawnSync } from 'node:child_process';
import { gunzipSync } from 'node:zlib';
import { initBare } from '../bare-repo.ts';
import { gitEnv } from '../git-env.ts';
import type { Incoming, Response } from './api.ts';

const CONFIG = `[receive]
hideRefs = refs/pull
hideRefs = refs/merge-requests
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
`;

/** A bare repository, set up as a forge would have it. */
export const initHosted = (path: string, borrowFrom?: string) =>
  initBare(path, { borrowFrom, config: CONFIG });

export function holdsCommit(path: string, sha: string) {
  return (
    spawnSync('git', ['cat-file', '-e', sha], { cwd: path, env: { ...process.env, ...gitEnv } }).status === 0
  );
}

/** In version 2 of the protocol a fetch opens with a list of capabilities, the same for every hosted repository. */
let capabilities: Buffer | undefined;

/**
 * Answers one request of git's smart HTTP protocol. `service` is the path after the repository's. Like the
 * forges, it runs git's two programs directly: `git http-backend` would add two processes to each request.
 */
export async function serveGit(path: string, service: string, request: Incoming): Promise<Response> {
  const opening = service === '/info/refs';
  const program = opening ? request.query.get('service') : service.slice(1);
  if (program !== 'git-upload-pack' && program !== 'git-receive-pack') return { status: 404 };
  const protocol = String(request.headers['git-protocol'] ?? '');
  const run = (flags: string[], input?: Buffer) =>
    new Promise<Buffer>((resolve) => {
      const args = [program.slice('git-'.length), '--stateless-rpc', ...flags, path];
      const env = { PATH: process.env.PATH, ...gitEnv, GIT_PROTOCOL: protocol };
      execFile('git', args, { env, encoding: 'buffer', maxBuffer: 2 ** 30 }, (_, out) => resolve(out))
        .stdin.on('error', () => {})
        .end(input);
    });
  const reply = (kind: string, body: Buffer) => ({
    status: 200,
    headers: { 'content-type': `application/x-${program}-${kind}` },
    body,
  });

  if (!opening) {
    const input = request.headers['content-encoding'] === 'gzip' ? gunzipSync(request.raw) : request.raw;
    return reply('result', await run([], input));
  }
  if (program === 'git-upload-pack' && protocol === 'version=2') {
    if (!capabilities?.length) capabilities = await run(['--advertise-refs']);
    return reply('advertisement', capabilities);
  }
  const title = `# service=${program}\n`;
  const heading = `${(title.length + 4).toString(16).padStart(4, '0')}${title}0000`;
  return reply('advertisement', Buffer.concat([Buffer.from(heading), await run(['--advertise-refs'])]));
}
