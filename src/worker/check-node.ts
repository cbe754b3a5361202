import { join } from 'node:path';
import { execa } from 'execa';
import { judgeGit } from '../cli/doctor/machine.ts';
import { ExplainedError, messageOf } from '../domain/errors.ts';
import { probeSandbox } from '../gate/executors/local/sandbox/bubblewrap.ts';
import { type NodeCheck, otherProtocol, PROTOCOL } from '../gate/executors/nomad/protocol.ts';
import { lockFile } from '../system/file-lock.ts';
import { sendRequest } from '../system/http.ts';
import { unreachable } from './daemon-client.ts';
import { ensureWorkDir } from './node.ts';

const TIMEOUT_MS = 10_000;

/** The job that `doctor` runs. Throws for the first thing that a real one would lack. */
export async function checkNode(check: NodeCheck, url: string, env: NodeJS.ProcessEnv): Promise<void> {
  if (check.protocol !== PROTOCOL) throw new ExplainedError(otherProtocol(check.protocol, PROTOCOL), '');
  const git = judgeGit((await execa('git', ['--version'], { reject: false })).stdout ?? '');
  if (git.remedy !== null) throw new ExplainedError(git.detail, git.remedy);
  const unlock = await lockFile(join(ensureWorkDir(check.workDir), 'doctor.lock'));
  await unlock();
  const sandbox = check.sandboxed ? await probeSandbox(env, check.network) : null;
  if (sandbox && sandbox.kind !== 'works')
    throw new ExplainedError(`The gate cannot be sandboxed: ${sandbox.reason}.`, sandbox.remedy);

  const reply = await sendRequest(`${url}claim`, {
    method: 'POST',
    idleMs: TIMEOUT_MS,
  }).catch((error: unknown) => {
    throw unreachable(url, messageOf(error));
  });
  reply.resume();
  if (reply.statusCode !== 401)
    throw unreachable(url, `something else answers there, with ${reply.statusCode}`);
}
