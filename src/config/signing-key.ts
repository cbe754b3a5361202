import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { UsageError } from '../domain/errors.ts';
import { type Env, resolvePath, type Surroundings } from './paths.ts';

// No message quotes the file or ssh-keygen, so none can hold a part of the key.

const LARGEST_KEY_BYTES = 64 * 1024;
const KEYGEN_TIMEOUT_MS = 20_000;
const MAKE_ONE = "Make one with `ssh-keygen -t ed25519 -N '' -f FILE`.";
const PRIVATE_KEY = /-----BEGIN (OPENSSH |RSA |EC |DSA |ENCRYPTED )?PRIVATE KEY-----/;
const PUBLIC_KEY = /(^|\s|::)(ssh|ecdsa|sk)-\S+ AAAA|BEGIN [\w ]*PUBLIC KEY/;
/** The armour of a private key, or the start of OpenSSH's without it. */
const PASTED_KEY = /\n|PRIVATE KEY|b3BlbnNzaC1rZXktdjE/;

function readKey(file: string): string {
  try {
    // Checked first, because reading a pipe or a device may never end.
    const facts = statSync(file);
    if (facts.isFile() && facts.size <= LARGEST_KEY_BYTES) return readFileSync(file, 'latin1');
  } catch (error) {
    const code = error instanceof Error && 'code' in error ? String(error.code) : 'no reason given';
    throw code === 'ENOENT'
      ? new UsageError(`There is no file ${file}.`, `Name the file of an SSH private key. ${MAKE_ONE}`)
      : new UsageError(`${file} cannot be read (${code}).`, "Let the lane's user read it, and no one else.");
  }
  throw new UsageError(`${file} is not a key file.`, `Name the file of an SSH private key. ${MAKE_ONE}`);
}

/** ssh-keygen gives the same few words for most of these, so the file's bytes tell them apart. */
function whyRefused(bytes: string, complaint: string): [cause: string, remedy: string] {
  if (/^(\xEF\xBB\xBF|\xFF\xFE|\xFE\xFF)/.test(bytes))
    return ['starts with a byte-order mark', 'Save it as plain ASCII, with LF line ends.'];
  if (!PRIVATE_KEY.test(bytes)) {
    return PUBLIC_KEY.test(bytes)
      ? ['is a public key', 'Name the private key, which is usually the same path without `.pub`.']
      : ['is not an SSH private key', `The lane signs only with SSH keys. ${MAKE_ONE}`];
  }
  if (/bad permissions|too open/.test(complaint))
    return ['is open to other users, so ssh-keygen refuses it', 'Set its permissions with `chmod 600`.'];
  if (complaint.includes('passphrase')) {
    return [
      'is locked with a passphrase',
      "Give the lane a key of its own with none, or remove it with `ssh-keygen -p -N '' -f FILE`.",
    ];
  }
  if (bytes.includes('\r'))
    return ['has CRLF line ends, which ssh-keygen cannot read', 'Save it with LF line ends.'];
  if (!bytes.endsWith('\n'))
    return ['has no final newline, which ssh-keygen needs', 'Add a newline after its last line.'];
  return ['is damaged, or is a kind of key that ssh-keygen cannot read', `Copy it again. ${MAKE_ONE}`];
}

/** Git signs through ssh-keygen, so that has the last word on a key. */
function checkKey(file: string, env: Env): void {
  const bytes = readKey(file);
  const { status, stderr, error } = spawnSync('ssh-keygen', ['-y', '-P', '', '-f', file], {
    env: { PATH: env.PATH, LC_ALL: 'C' },
    stdio: ['ignore', 'ignore', 'pipe'],
    encoding: 'utf8',
    timeout: KEYGEN_TIMEOUT_MS,
  });
  if (status === 0) return;
  if (error) {
    const missing = 'code' in error && error.code === 'ENOENT';
    throw new UsageError(
      `Git signs with ssh-keygen, which ${missing ? 'is not on PATH' : `did not run (${error.message})`}.`,
      "Install OpenSSH's client, which on Debian is openssh-client.",
    );
  }
  const [cause, remedy] = whyRefused(bytes, stderr.replaceAll(file, ''));
  throw new UsageError(`${file} ${cause}.`, remedy);
}

/** The absolute path of a key that git can sign with. Throws a `UsageError` for any other. */
export function usableSigningKey(written: string, where: Surroundings): string {
  if (PASTED_KEY.test(written) || PUBLIC_KEY.test(written)) {
    throw new UsageError(
      'This looks like a key, and not like the path of its file.',
      'Put the private key in a file with mode 600, and name that file.',
    );
  }
  const file = resolvePath(written, where);
  checkKey(file, where.env);
  return file;
}
