import { createGitLabWorld } from '../../support/forges/gitlab.ts';
import { coreScenarios } from './core.ts';
import { commitsOn, landingOn, steeringOn, workflowsOn } from './every-forge.ts';

const stage = { name: 'gitlab', createWorld: createGitLabWorld } as const;

coreScenarios(stage);
landingOn(stage);
workflowsOn(stage);
commitsOn(stage);
steeringOn(stage);
