# Install as /etc/merge-lane/merge-lane.yaml. State goes to the unit's StateDirectory.

# The same path as in merge-lane.socket, which also sets its group.
socket: /run/merge-lane/lane.sock
k: 2
# The unit loads the secret from /etc/merge-lane/webhook-secret.
# webhooks: { listen: 127.0.0.1:7338, secret_file: $CREDENTIALS_DIRECTORY/webhook-secret }

lanes:
  app:
    repo: https://github.com/acme/app
    # Loaded by the unit from /etc/merge-lane/token, which only root needs to read.
    token_file: $CREDENTIALS_DIRECTORY/token
    label: lane
    urgent_label: hotfix
    status_comment: true
    comment_commands: true
    post_status: true
    gate:
      command: npm ci && npm test
      timeout: 30m
