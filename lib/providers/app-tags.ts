import { type IResolvable, type ITaggableV2, Lazy, Stack, TagManager, TagType } from 'aws-cdk-lib';
import { Construct } from 'constructs';

/** Collects the tags of the app and the stack for instances and volumes, which CloudFormation never sees. */
export class AppTags extends Construct implements ITaggableV2 {
  readonly cdkTagManager = new TagManager(TagType.KEY_VALUE, 'AWS::EC2::Instance');

  constructor(scope: Construct) {
    super(scope, 'app-tags');
  }

  /** For a launch template. It is lazy, since tags are applied as the app is synthesized. */
  get specifications(): IResolvable {
    const produce = () => {
      const values = { ...Stack.of(this).tags.tagValues(), ...this.cdkTagManager.tagValues() };
      const tags = Object.entries(values).map(([key, value]) => ({ key, value }));
      return tags.length > 0
        ? ['instance', 'volume'].map((resourceType) => ({ resourceType, tags }))
        : undefined;
    };
    return Lazy.any({ produce });
  }
}
