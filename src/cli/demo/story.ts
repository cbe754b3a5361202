import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';

const Story = z.array(
  z.object({
    intro: z.string(),
    branches: z.array(
      z.object({ name: z.string(), breaks: z.string().optional(), conflictsIn: z.string().optional() }),
    ),
    flakes: z.array(z.string()),
    resolved: z.array(z.string()),
  }),
);

/** The waves in which branches are queued, and what should become of each. The lane is told only the names. */
export type Story = z.infer<typeof Story>;

export function readStory(fixtureDir: string): Story {
  return Story.parse(JSON.parse(readFileSync(join(fixtureDir, 'story.json'), 'utf8')));
}
