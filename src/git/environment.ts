import { pickVariables } from '../system/environment.ts';

export type Env = Readonly<Record<string, string>>;
export type Config = readonly (readonly [key: string, value: string])[];

// No program runs because a setting names it, and git starts nothing in the background.
const INERT: Config = [
  ['core.hooksPath', '/dev/null'],
  ['core.fsmonitor', 'false'],
  ['core.attributesFile', '/dev/null'],
  ['gc.auto', '0'],
  ['gc.autoDetach', 'false'],
  ['maintenance.auto', 'false'],
  // Maintenance packs the refs while others are written, so git waits for a lock longer than it would.
  ['core.filesRefLockTimeout', '5000'],
  ['core.packedRefsTimeout', '5000'],
];

const TRANSPORT: Config = [
  ['core.askPass', ''],
  ['credential.interactive', 'false'],
  ['protocol.ext.allow', 'never'],
  ['color.ui', 'false'],
  ['color.remote', 'false'],
  ['fetch.recurseSubmodules', 'false'],
  ['fetch.writeCommitGraph', 'false'],
  ['fetch.showForcedUpdates', 'false'],
  ['advice.fetchShowForcedUpdates', 'false'],
  ['fetch.bundleURI', ''],
  // A pack arrives whole or not at all, and reports progress, which the idle timeout needs.
  ['fetch.unpackLimit', '1'],
  ['push.followTags', 'false'],
  ['push.gpgSign', 'false'],
  ['push.negotiate', 'false'],
  ['push.pushOption', ''],
  ['push.recurseSubmodules', 'no'],
  ['push.useForceIfIncludes', 'false'],
];

// These say how to reach a server. Any other GIT_* variable could point git at other data.
const REACHING =
  /^GIT_(SSH(_COMMAND|_VARIANT)?|SSL_\w+|PROXY_\w+|HTTP_\w+|ALLOW_PROTOCOL|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))$/;
const UNWANTED = /^(GIT_.*|SSH_ASKPASS|EDITOR|VISUAL|PAGER|PREFIX|LANGUAGE)$/i;
const FOR_LOADING = /^(PATH|TMPDIR|LD_LIBRARY_PATH|DEVELOPER_DIR|GIT_EXEC_PATH)$/;

const ALWAYS: Env = {
  // Faults are told apart by git's English messages.
  LC_ALL: 'C',
  GIT_TERMINAL_PROMPT: '0',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_ATTR_NOSYSTEM: '1',
};

/** For work on the lane's own data, which must come out the same for every user and machine. */
export function sealedEnv(ambient: NodeJS.ProcessEnv): Env {
  const env = pickVariables(ambient, (name) => FOR_LOADING.test(name));
  return withConfig({ ...env, ...ALWAYS, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' }, INERT);
}

/** For reaching a server: the user's credential helpers, proxies and URL rewrites apply, but none may prompt. */
export function transportEnv(ambient: NodeJS.ProcessEnv): Env {
  const env = pickVariables(ambient, (name) => REACHING.test(name) || !UNWANTED.test(name));
  const silent = { SSH_ASKPASS_REQUIRE: 'never', GCM_INTERACTIVE: 'never' };
  return withConfig({ ...env, ...ALWAYS, ...silent }, [...INERT, ...TRANSPORT]);
}

/** Settings go in the environment, where `ps` does not show them and no file keeps them. */
export function withConfig(env: Env, config: Config): Env {
  const first = Number(env.GIT_CONFIG_COUNT) || 0;
  const entries = config.flatMap(([key, value], index): [string, string][] => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...env, ...Object.fromEntries(entries), GIT_CONFIG_COUNT: String(first + config.length) };
}
