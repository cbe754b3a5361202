import { createGitHubWorld } from '../../support/forges/github.ts';
import { commitsOn, landingOn, steeringOn, workflowsOn } from './every-forge.ts';

const stage = { name: 'github', createWorld: createGitHubWorld } as const;

landingOn(stage);
workflowsOn(stage);
commitsOn(stage);
steeringOn(stage);
