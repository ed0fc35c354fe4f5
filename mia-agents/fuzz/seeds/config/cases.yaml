- {agent: plan, permission: bash, subject: ls, expect: ask}
- permission: edit
  never: "*.lock"
- {permission: grep, always: a*}
