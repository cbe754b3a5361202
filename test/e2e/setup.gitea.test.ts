import { expect, test } from 'vitest';
import { createUser } from '../support/command.ts';
import { useGitea } from '../support/forges/gitea.ts';

const createWorld = useGitea();

test('a newcomer goes from init through doctor to a landed PR', async () => {
  const world = await createWorld();
  const user = createUser();
  const where = ['--repo', world.access.repo, '--forge', 'gitea', '--gate', '! ls BROKEN*'];
  const doctor = async (env: Record<string, string>) => {
    const { exitCode, stdout } = await user.run(['doctor'], { env });
    return `${stdout}\nexit ${exitCode}`;
  };
  await world.protect({ upToDate: true });

  expect((await user.run(['init', ...where])).exitCode).toBe(0);
  expect(await doctor({})).toMatch(/failed +access .*\n.*GITEA_TOKEN[^]*exit 3/);
  expect(await doctor({ GITEA_TOKEN: 'a-wrong-token' })).toMatch(/failed +token[^]*exit 3/);
  expect(await doctor({ GITEA_TOKEN: world.server.tokens.get('stranger')! })).toMatch(
    /stranger may not write[^]*exit 3/,
  );
  expect(await doctor(world.env)).toMatch(
    /ok +token[^]*warning +branch rules .*up to date[^]*ok +sandbox[^]*exit 0/,
  );

  await world.protect({});
  const [good, broken] = [await world.open(), await world.open({ files: { BROKEN: '' } })];
  const draft = await world.open({ draft: true });
  const repo = world.access.repo.replace('//', `//lane:${world.token}@`);
  const prs = [`#${good.pr}`, `${world.access.repo}/pulls/${broken.pr}`, `${draft.pr}`];
  const { exitCode, stdout, stderr } = await user.run(['run', ...where, '--repo', repo, ...prs]);

  expect(stdout).toMatch(/landed +#1 [^]*failed +#2 [^]*not ready +#3 .*draft/);
  expect(exitCode).toBe(1);
  expect(stdout + stderr).not.toContain(world.token);
  expect((await world.pull(good.pr)).state).toBe('merged');
});
