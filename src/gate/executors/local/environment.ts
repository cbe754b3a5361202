import type { SandboxSettings } from '../../../domain/settings.ts';
import type { GateRequest } from '../../../ports/gate.ts';
import { pickVariables } from '../../../system/environment.ts';

export type Variables = Readonly<Record<string, string>>;
export type HostVariables = Readonly<Record<string, string | undefined>>;
type EnvSettings = Pick<SandboxSettings, 'env' | 'passEnv'>;

const WITHHELD = [
  /^(MERGE_LANE|GITHUB|GH|GITLAB|GLAB|GL|GITEA|FORGEJO|AZURE_DEVOPS|BITBUCKET)_(\w+_)?(TOKEN|PAT)$/,
  /^(CI_JOB_TOKEN|SYSTEM_ACCESSTOKEN|MERGE_LANE_SOCKET|NOMAD_TOKEN)$/,
  /^(NOTIFY_SOCKET|INVOCATION_ID|JOURNAL_STREAM|(LISTEN|WATCHDOG)_\w+)$/,
  /^(CREDENTIALS|STATE|RUNTIME|CONFIGURATION)_DIRECTORY$/,
  // Set when we are started from a git hook, and they would point the gate's git at that repository.
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|PREFIX|QUARANTINE_PATH)$/,
];

/** The locale, the terminal and the user's name, and where a toolchain is or which version to use. */
const HARMLESS = [
  /^(PATH|LANG|LANGUAGE|LC_[A-Z]+|LOCALE_ARCHIVE|TZ|TERM|USER|LOGNAME)$/,
  /^(JAVA_HOME|GOROOT|DOTNET_ROOT|VIRTUAL_ENV|CONDA_PREFIX|RUSTUP_TOOLCHAIN|(PY|RB|NOD)ENV_VERSION)$/,
];

const SECRET_NAME = /TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|APIKEY|(^|_)(KEY|PAT|PASS|AUTH|DSN)$/i;
// A shorter value, such as `postgres` or `true`, would blank ordinary words and test names.
const PLAIN_VALUE = /^([a-z]{0,8}|\d{0,6}|.{0,5}|[.~]?\/[\w./-]*)$/;
const RANDOM_VALUE = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+=-][\w+/=-]{23,}$/;

function configured(host: HostVariables, settings: EnvSettings): Variables {
  return { CI: 'true', ...pickVariables(host, (name) => settings.passEnv.includes(name)), ...settings.env };
}

export function gateVariables(request: GateRequest): Variables {
  return {
    MERGE_LANE_TREE: request.tree,
    MERGE_LANE_BASE: request.base,
    MERGE_LANE_BATCH: request.batchId,
    MERGE_LANE_SLOT: String(request.slot),
    ...(request.gate !== undefined && { MERGE_LANE_GATE: request.gate }),
  };
}

/** For an unsandboxed gate, `setup` and `teardown`. */
export function unsandboxedEnvironment(host: HostVariables, settings: EnvSettings): Variables {
  const inherited = pickVariables(host, (name) => !WITHHELD.some((pattern) => pattern.test(name)));
  return { ...inherited, ...configured(host, settings) };
}

export function sandboxedEnvironment(host: HostVariables, settings: EnvSettings): Variables {
  const inherited = pickVariables(host, (name) => HARMLESS.some((pattern) => pattern.test(name)));
  return { PATH: '/usr/local/bin:/usr/bin:/bin', ...inherited, ...configured(host, settings) };
}

/** The values that a gate or its `setup` could print, and that look like secrets. */
export function secretValues(host: HostVariables, settings: EnvSettings): string[] {
  return Object.entries({ ...pickVariables(host, () => true), ...settings.env }).flatMap(([name, value]) => {
    const password = /^[a-z][\w+.-]*:\/\/[^/@:]*:([^/]+)@/.exec(value)?.[1];
    if (password !== undefined) return PLAIN_VALUE.test(password) ? [] : [password];
    if (PLAIN_VALUE.test(value)) return [];
    const random = settings.passEnv.includes(name) && RANDOM_VALUE.test(value);
    return random || SECRET_NAME.test(name) ? [value] : [];
  });
}
