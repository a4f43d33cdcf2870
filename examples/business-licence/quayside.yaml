# The licence case of set-up.ts and extensions.ts, as one file. Each applies its own part:
#
#   quayside apply quayside.yaml --as admin                # members, schemas and channels
#   quayside apply quayside.yaml --as demo-portal          # its agreement to the process
#   quayside apply quayside.yaml --as demo-municipality    # whatever links channels

members:
  demo-portal:
    extensions:
      # The decision goes to the portal's mailbox, so the portal must agree to take part.
      process: { partOf: demo-applications }
  demo-municipality:
  demo-public-works:
  demo-fire-brigade:
  demo-health:
  demo-labour:

resources:
  demo-application: { owner: admin, file: schemas/application.json }
  demo-opinion: { owner: admin, file: schemas/opinion.json }

channels:
  # Only the municipality reads applications, and each is held until it approves.
  demo-applications:
    owner: demo-municipality
    description: Applications for a business licence
    collecting: true
    moderation: owner
    rights:
      demo-portal: write
    extensions:
      validation:
        types:
          licence.application: &with-plan
            resource: demo-application
            attachments: [{ contentType: image/svg+xml }]
      process:
        pattern: >-
          application,
          ((ask-public-works, public-works) & (ask-fire-brigade, fire-brigade)
          & (ask-health, health) & (ask-labour, labour)),
          decision
        steps:
          application: { sender: demo-portal, type: licence.application }
          ask-public-works: &request
            channel: demo-opinions-public-works
            sender: demo-municipality
            type: licence.opinion-request
          public-works: &opinion
            channel: demo-opinions-public-works
            sender: demo-public-works
            type: licence.opinion
            withinSeconds: &two-days 172800
          ask-fire-brigade: { <<: *request, channel: demo-opinions-fire-brigade }
          fire-brigade: { <<: *opinion, channel: demo-opinions-fire-brigade, sender: demo-fire-brigade }
          ask-health: { <<: *request, channel: demo-opinions-health }
          health: { <<: *opinion, channel: demo-opinions-health, sender: demo-health }
          ask-labour: { <<: *request, channel: demo-opinions-labour }
          labour: { <<: *opinion, channel: demo-opinions-labour, sender: demo-labour }
          decision: { channel: '@demo-portal', sender: demo-municipality, type: licence.decision }
      tracking:
      audit:

  # One for each adviser, so that none sees what another thinks.
  demo-opinions-public-works: &opinions
    owner: demo-municipality
    moderation: none
    rights: { demo-municipality: read, demo-public-works: use }
    extensions:
      validation:
        types:
          licence.opinion-request: *with-plan
          licence.opinion: { resource: demo-opinion }
      tracking:
        conditions: [{ type: licence.opinion-request, expect: reply, withinSeconds: *two-days }]
      audit:
  demo-opinions-fire-brigade:
    <<: *opinions
    rights: { demo-municipality: read, demo-fire-brigade: use }
  demo-opinions-health:
    <<: *opinions
    rights: { demo-municipality: read, demo-health: use }
  demo-opinions-labour:
    <<: *opinions
    rights: { demo-municipality: read, demo-labour: use }

  # The four opinions on a case are joined here.
  demo-dossiers:
    owner: demo-municipality
    collecting: true
    extensions:
      composition:
        from:
          - demo-opinions-public-works
          - demo-opinions-fire-brigade
          - demo-opinions-health
          - demo-opinions-labour
        filter: message.type == "licence.opinion"
        join: { timeoutSeconds: *two-days }
      tracking:
      audit:
