import * as z from 'zod';
import type { Account } from '../../ports/forge.ts';
import { allPages } from '../shared/lists.ts';
import { type Client, listOf, PAGE_SIZE, User } from './client.ts';

const ADMINS = ['admin', 'owner'];
const WRITERS = ['write', ...ADMINS];

const Team = z.object({
  id: z.number(),
  permission: z.string(),
  units_map: z.record(z.string(), z.string()).nullish(),
});
type Team = z.infer<typeof Team>;

const OrgRole = z.object({ is_owner: z.boolean(), is_admin: z.boolean() });

export async function readAccount(client: Client): ReturnType<Account['read']> {
  const self = await client.self();
  const { permissions } = await client.repo();
  const mayWrite = permissions.push && !(await tokenOnlyReads(client));
  return { name: self.login, mayWrite, admin: permissions.admin || self.is_admin };
}

/** A token cannot read its own scopes. But any POST takes the scope to write, even this one, which only reads. */
async function tokenOnlyReads({ call }: Client): Promise<boolean> {
  return (await call('POST', '/file-contents', { kind: 'read', body: { files: [] } })).status === 403;
}

/**
 * Whether someone may write to the code. Gitea tells only admins another's rights, so this is pieced together from
 * what any writer may read.
 */
export async function mayWriteCode(
  client: Client,
  user: User,
  { hasLabelled }: { hasLabelled: boolean },
): Promise<boolean> {
  const { owner } = await client.repo();
  if (owner.id === user.id) return true;

  // The assignees are those who may write, and the members of teams that may so much as read PRs. A label rules out
  // the teams that cannot set one. A comment rules out none.
  const teams = await readTeams(client);
  const possible = hasLabelled ? teams.filter((team) => writes(team, 'repo.pulls')) : teams;
  if (possible.every((team) => writes(team, 'repo.code'))) {
    // Someone whose access has since been taken away is no longer among these.
    return (await client.call('GET', '/assignees')).as(listOf(User)).some(({ id }) => id === user.id);
  }

  if ((await roleInOrg(client, user, owner))?.is_owner) return true;
  const writing = teams.filter((team) => writes(team, 'repo.code'));
  return (await isInAny(client, user, writing)) || WRITERS.includes(await ownPermission(client, user));
}

/** False too where Gitea does not show it, as for a collaborator unless the lane's account is an admin. */
export async function isRepoAdmin(client: Client, user: User): Promise<boolean> {
  const { owner } = await client.repo();
  if (owner.id === user.id || ADMINS.includes(await ownPermission(client, user))) return true;
  const teams = (await readTeams(client)).filter((team) => ADMINS.includes(team.permission));
  if (teams.length === 0) return false;
  const role = await roleInOrg(client, user, owner);
  if (role?.is_owner || (await isInAny(client, user, teams))) return true;
  // That flag means some team of admins, which settles it only if all of them have this repository.
  return role?.is_admin === true && (await areAllAdminTeams(client, owner, teams));
}

/** A person's repository has none. */
async function readTeams({ call }: Client): Promise<Team[]> {
  const answer = await call('GET', '/teams');
  return answer.status === 405 ? [] : answer.as(listOf(Team));
}

async function roleInOrg({ api }: Client, user: User, org: User): Promise<z.infer<typeof OrgRole> | null> {
  const path = `/users/${encodeURIComponent(user.login)}/orgs/${encodeURIComponent(org.login)}/permissions`;
  const answer = await api('GET', path);
  return answer.ok ? answer.as(OrgRole) : null;
}

/** A team shows its members only to its members. */
async function isInAny({ api }: Client, user: User, teams: readonly Team[]): Promise<boolean> {
  for (const team of teams) {
    if ((await api('GET', `/teams/${team.id}/members/${encodeURIComponent(user.login)}`)).ok) return true;
  }
  return false;
}

async function ownPermission({ call }: Client, user: User): Promise<string> {
  const answer = await call('GET', `/collaborators/${encodeURIComponent(user.login)}/permission`);
  return answer.ok ? answer.as(z.object({ permission: z.string() })).permission : 'none';
}

async function areAllAdminTeams({ api }: Client, org: User, teams: readonly Team[]): Promise<boolean> {
  let shown = true;
  const all = await allPages(async (page) => {
    const query = { page, limit: PAGE_SIZE };
    const answer = await api('GET', `/orgs/${encodeURIComponent(org.login)}/teams`, { query });
    shown &&= answer.ok;
    const items = answer.ok ? answer.as(listOf(Team)) : [];
    return { items, more: items.length > 0 };
  });
  const ofAdmins = all.filter((team) => ADMINS.includes(team.permission));
  return shown && ofAdmins.length > 0 && ofAdmins.every(({ id }) => teams.some((team) => team.id === id));
}

function writes(team: Team, unit: string): boolean {
  return ADMINS.includes(team.permission) || WRITERS.includes(team.units_map?.[unit] ?? '');
}
