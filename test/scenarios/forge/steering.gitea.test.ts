import { useGitea } from '../../support/forges/gitea.ts';
import { steeringOn } from './every-forge.ts';

steeringOn({ name: 'gitea', createWorld: useGitea() });
