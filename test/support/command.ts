import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { cliPath, scratchDir } from './basics.ts';
import { createOrigin } from './origin.ts';

/** A user with a home of their own and none of this process's variables, who runs the built command. */
export function createUser(home = scratchDir()) {
  function start(args: string[], { cwd = home, env = {} } = {}) {
    const child = execa(process.execPath, [cliPath, ...args], {
      cwd,
      env: { PATH: process.env.PATH, HOME: home, ...env },
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
    });
    onTestFinished(async () => {
      child.kill();
      await child;
    });
    return child;
  }

  async function run(...args: Parameters<typeof start>) {
    const result = await start(...args);
    expect(result.stderr, 'a stack trace was shown').not.toMatch(/^\s+at .*:\d+/m);
    return result;
  }

  return { home, stateRoot: join(home, '.local/state/merge-lane'), start, run };
}

export function jsonLines(text: string) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** A repository with these branches, and the arguments of an unsandboxed `run` on it. */
export function setUpRun(...branches: string[]) {
  const origin = createOrigin();
  for (const name of branches) origin.branch(name);
  const user = createUser();
  const args = (gate: string, ...more: string[]) => [
    'run',
    '--repo',
    origin.path,
    '--sandbox',
    'none',
    '--gate',
    gate,
    ...more,
  ];
  return { origin, user, args };
}
