import assert from 'node:assert/strict';
import { dirname } from 'node:path';

/** Absolute paths, with no symlink in them. */
interface Installation {
  readonly node: string;
  readonly packageDir: string;
  readonly config: string;
}

const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
/** What `ProtectHome` and `PrivateTmp` take out of the service's sight. */
const HIDDEN = /^\/(home|root|run\/user|tmp|var\/tmp)\//;

/** By the quoting rules of systemd.syntax(7). */
function word(text: string): string {
  const escaped = text.replaceAll('%', '%%');
  return /^[\w%@+=:,./-]+$/.test(escaped) ? escaped : JSON.stringify(escaped);
}

function replaceLine(unit: string, key: string, lines: readonly string[]): string {
  const line = new RegExp(`^${key}=.*$`, 'm');
  assert(line.test(unit), `the packaged unit has no ${key}`);
  return unit.replace(line, () => lines.join('\n'));
}

/** The packaged service, made to start this very installation. */
export function renderService(unit: string, { node, packageDir, config }: Installation): string {
  const bin = dirname(node);
  const command = (...args: string[]): string =>
    [node, ...[`${packageDir}/dist/src/cli/main.js`, ...args].map((arg) => arg.replaceAll('$', '$$$$'))]
      .map(word)
      .join(' ');
  // Gates find npm beside node.
  const path = SYSTEM_PATH.includes(bin)
    ? []
    : [`Environment=${word(`PATH=${[bin, ...SYSTEM_PATH].join(':')}`)}`];
  const reloads = unit.replace(/^ExecReload=\S+/m, () => `ExecReload=${command()}`);
  const started = replaceLine(reloads, 'ExecStart', [
    `ExecStart=${command('serve', '--config', config)}`,
    ...path,
  ]);

  // In a project's node_modules, the dependencies lie beside the package.
  const code = packageDir.replace(/(\/node_modules)\/.*/, '$1');
  const needed = [dirname(bin), code, config].filter((each) => HIDDEN.test(each));
  if (needed.length === 0) return started;
  return replaceLine(started, 'ProtectHome', [
    '# Home and temporary folders stay hidden, but for what the daemon needs to start.',
    'ProtectHome=tmpfs',
    `BindReadOnlyPaths=${needed.map(word).join(' ')}`,
  ]);
}
