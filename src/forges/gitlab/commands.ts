import * as z from 'zod';
import { lastOfEach } from '../../domain/lists.ts';
import type { CommandComment } from '../../domain/pulls.ts';
import type { Commands } from '../../ports/forge.ts';
import { commandLines, isSince } from '../shared/commands.ts';
import { inRotation } from '../shared/comment-rotation.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { allPages, inGroupsOf, oldestFirst } from '../shared/lists.ts';
import { ROLE, roleOf } from './account.ts';
import { type Client, PER_PAGE, pageOf } from './client.ts';
import { GHOST, readMergeRequest } from './merge-request.ts';
import { readProject } from './project.ts';
import { requesterOf, User } from './requester.ts';
import { noNoteAfterMs } from './revision.ts';

const READS_PER_CALL = 10;
/** Keeps a query within GitLab's limit on complexity. */
const NOTES_PER_QUERY = 20;

const Note = z.object({
  id: z.int(),
  body: z.string(),
  author: User.nullable(),
  system: z.boolean(),
  created_at: ForgeTime,
  updated_at: ForgeTime,
});
type Note = z.infer<typeof Note>;

const Editors = z.object({
  data: z.record(z.string(), z.object({ lastEditedBy: z.object({}).nullable() }).nullable()),
});

export function createCommands(client: Client): Commands {
  const { api, project, guard } = client;
  return {
    since: inRotation({
      guard,
      ping: () => readProject(client),
      read: (pr, sinceMs) => readCommands(client, pr, sinceMs),
      readsPerCall: () => READS_PER_CALL,
      quietUntilMs: ({ revision }, readToMs) =>
        readToMs > noNoteAfterMs(revision) ? client.listedAtMs : null,
    }),

    async commenter({ id, pr }, { head, into }) {
      const answer = await client.ask(
        `a note on !${pr}`,
        api.MergeRequestNotes.show(project, pr, Number(id)),
      );
      if (answer.status === 404) return null;
      const { author: user, created_at: atMs } = answer.as(Note);
      if (user === null || user.username === GHOST) return null;
      return {
        ...(await requesterOf(client, { user, atMs }, { pr, head, into })),
        isAdmin: (await roleOf(client, user.id)) >= ROLE.maintainer,
        isAuthor: (await readMergeRequest(client, pr))?.author?.id === user.id,
      };
    },

    async ensureReaction({ id, pr }) {
      const call = api.MergeRequestNoteAwardEmojis.award(project, pr, Number(id), 'thumbsup');
      // GitLab also answers 404 if the reaction is there already.
      (await client.ask(`a reaction on !${pr}`, call)).expect(404);
    },
  };
}

async function readCommands(client: Client, pr: number, sinceMs: number): Promise<CommandComment[]> {
  const found = (await readNotes(client, pr, sinceMs)).flatMap((note) => {
    const lines = note.system ? [] : commandLines(client.guard, note.body);
    return note.author && lines.length > 0
      ? { note, lines, by: client.guard.line(note.author.username) }
      : [];
  });
  const touched = found.map(({ note }) => note).filter((note) => note.updated_at !== note.created_at);
  const edited = await editedAmong(client, touched);
  return found.map(({ note, lines, by }) => ({
    id: String(note.id),
    pr,
    by,
    createdAtMs: note.created_at,
    edited: edited.includes(note),
    lines,
  }));
}

/** Reads back from the newest, as far as is needed. */
async function readNotes(client: Client, pr: number, sinceMs: number): Promise<Note[]> {
  const notes = await allPages(async (page) => {
    const query = {
      orderBy: 'created_at',
      sort: 'desc',
      page,
      perPage: PER_PAGE,
      showExpanded: true,
    } as const;
    const answer = await client.ask(
      `the notes of !${pr}`,
      client.api.MergeRequestNotes.all(client.project, pr, query),
    );
    if (answer.status === 404) return { items: [], more: false };
    const { data, more } = answer.as(pageOf(Note));
    const items = data.filter((note) => isSince(note.created_at, sinceMs));
    return { items, more: more && items.length === data.length };
  });
  return oldestFirst(lastOfEach(notes, (note) => note.id));
}

/**
 * A reaction, a reply or a resolved thread moves `updated_at` too, and only GraphQL names an editor. Where it gives no
 * answer, the note counts as edited.
 */
async function editedAmong(client: Client, notes: readonly Note[]): Promise<Note[]> {
  const edited: Note[] = [];
  for (const group of inGroupsOf(NOTES_PER_QUERY, notes)) {
    const fields = group.map(
      ({ id }) => `n${id}: note(id: "gid://gitlab/Note/${id}") { lastEditedBy { id } }`,
    );
    const body = { query: `query { ${fields.join(' ')} }` };
    const answer = await client.server('POST', '/graphql', { kind: 'read', body });
    const shown = Editors.safeParse(answer.body).data?.data;
    edited.push(...group.filter(({ id }) => shown?.[`n${id}`]?.lastEditedBy !== null));
  }
  return edited;
}
