#!/bin/sh
# Takes a fix from a branch to a release, as it would with a login that can write.
set -eu

git switch -c fix-greeting
echo 'Hello, world' >greeting
git add greeting
git commit -m 'Greet the world'
git push -u origin fix-greeting
gh pr create --title 'Greet the world' --body 'Nobody was greeted.'

git fetch origin
git rebase origin/main
git push --force-with-lease

gh api repos/acme/app/pulls/1/reviews --jq '.[].body' | grep 'exclamation mark'
echo 'Hello, world!' >greeting
git commit -am 'Add the exclamation mark'
git push
gh pr comment --body 'It has one now.'

gh pr merge --merge --delete-branch
git switch main
git pull --ff-only

git tag -a v1.0.0 -m 'The first release'
git push origin v1.0.0
git archive --output app.tar v1.0.0
gh release create v1.0.0 app.tar --title 'Version 1.0.0' --notes 'It greets.'
sha256sum app.tar
