import * as z from 'zod';
import { CommitSha } from './ids.ts';

const Repository = z.object({
  url: z.string(),
  commits: z.array(CommitSha),
  /** A hash of the list of tags. Null where the checkout has no `.git`, and so needs none. */
  tagsDigest: z.string().nullable(),
  lfs: z.array(z.object({ oid: z.string().regex(/^[0-9a-f]{64}$/), size: z.int() })),
});

/** All that another machine needs to check one tree out. */
export const Manifest = z.object({
  branch: z.string().nullable(),
  /** For a gate that sees only its inputs, the commit that holds just those. */
  part: CommitSha.optional(),
  /** The top one, and then its submodules. */
  repositories: z.tuple([Repository], Repository),
});
export type Manifest = z.infer<typeof Manifest>;
