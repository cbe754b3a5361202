import * as z from 'zod';
import { shortSha } from '../../domain/ids.ts';
import { LANE_STATUS } from '../../domain/pulls.ts';
import type { Notices } from '../../ports/forge.ts';
import { oncePerToken } from '../shared/tokens.ts';
import { ensurePost, MARKER_LENGTH, withTopic } from '../shared/topics.ts';
import { shorten } from '../shared/words.ts';
import { readUser } from './account.ts';
import type { Client } from './client.ts';
import { codeSpan, inertText, inertTitle } from './inert.ts';

// GitLab takes a million characters. Half is left for `inertText`, which can add one to every line.
const BODY_LIMIT = 500_000 - MARKER_LENGTH;
const LONGEST_DESCRIPTION = 255;

const Author = z.object({ id: z.int() }).nullable();
const Note = z.object({ id: z.int(), author: Author, body: z.string() });
const Issue = z.object({
  iid: z.int(),
  author: Author,
  title: z.string(),
  description: z.string().nullable(),
});

export function createNotices(client: Client): Notices {
  const { api, project } = client;
  const self = oncePerToken(client.tokens, () => readUser(client));

  const ensureComment: Notices['ensureComment'] = async ({ pr, topic, body }) => {
    const text = inertText(withTopic(topic, body, BODY_LIMIT));
    const authorId = (await self()).id;
    const notes = await client.list(`the notes of !${pr}`, Note, (paging) =>
      api.MergeRequestNotes.all(project, pr, { sort: 'asc', ...paging }),
    );
    await ensurePost(notes, { topic, authorId, body: text }, (own) => {
      const call = own
        ? api.MergeRequestNotes.edit(project, pr, own.id, { body: text })
        : api.MergeRequestNotes.create(project, pr, text);
      return client.ask(`a note on !${pr}`, call);
    });
  };

  return {
    bodyLimit: BODY_LIMIT,
    mention: (pr) => `!${pr}`,
    ensureComment,

    // A note, because every commit status joins a pipeline. In the head's own it would change the CI verdict,
    // or satisfy "Pipelines must succeed" by itself; a separate one would catch other services' statuses.
    ensureStatus({ pr, commit, state, description, url }) {
      const said = codeSpan(shorten(description, LONGEST_DESCRIPTION));
      const link = client.guard.link(url);
      const details = link === null ? '' : ` [Details](<${link}>)`;
      const body = `**${LANE_STATUS}**: ${state} for ${shortSha(commit)}. ${said}${details}`;
      return ensureComment({ pr, topic: 'gitlab:status', body });
    },

    async ensureIssue({ topic, title, body }) {
      const wanted = { title: inertTitle(title), description: inertText(withTopic(topic, body, BODY_LIMIT)) };
      const authorId = (await self()).id;
      const issues = await client.list('a list of issues', Issue, (paging) =>
        api.Issues.all({ projectId: project, state: 'opened', authorId, sort: 'asc', ...paging }),
      );
      const posts = issues.map((issue) => ({ ...issue, body: issue.description ?? '' }));
      await ensurePost(posts, { topic, authorId, title: wanted.title, body: wanted.description }, (own) => {
        const call = own
          ? api.Issues.edit(project, own.iid, wanted)
          : api.Issues.create(project, wanted.title, { description: wanted.description });
        return client.ask('an issue', call);
      });
    },
  };
}
