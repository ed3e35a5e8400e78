# When a session starts, says why the hooks cannot, if python3 does not run. windows/check.cmd does the same there.
python3 -IS -c pass </dev/null >/dev/null 2>&1 && exit 0

case $(uname) in
  Darwin) cure="Apple's python3 needs the Command Line Tools: run \`xcode-select --install\` in a terminal." ;;
  *) cure="Install Python 3.9 or later, and put it on PATH as python3." ;;
esac
problem="handrail cannot start, so it blocks every command and edit: python3 does not run here. $cure"
printf '{"systemMessage": "%s", "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "%s"}}\n' \
  "$problem" "$problem"
