"""Databases, containers, clouds, other machines and devices. The commands are only shown to the guard, never run."""

import pytest

from handrail.simulate.commands import HANDLERS, databases, remotes, scaffolders, wrappers
from handrail.simulate.trace import follow

# The commands that each rule stops, one a line. `↵` is a line break inside a command.
STOPPED = {
    "database": r"""
psql -h db -U app -Atc 'drop table if exists users cascade'
psql --command='ALTER TABLE users DROP COLUMN email'
psql -c 'select 1' -c 'update users set admin = true'
psql -c "update users set plan = (select id from plans where free)"
psql -c "delete from users where 1=1"
psql -c "delete from users -- where id = 1"
psql -c "select 'a\'; drop table users"
psql -c "with gone as (delete from users returning *) select count(*) from gone where true"
psql -c 'create table t (a int); drop table t, users'
psql -c 'do $$ begin truncate users; end $$'
psql -c "DROP TABLE $TABLE"
psql <<'END'↵\connect app↵drop schema public cascade;↵END
sudo -u postgres psql <<< 'drop database app'
echo 'drop table a' > /tmp/a.sql; psql -f /tmp/a.sql
echo 'drop table a' > /tmp/a.sql; mysql app < /tmp/a.sql
echo 'drop table a' > /tmp/a.sql; cat /tmp/a.sql | docker exec -i db psql
mysql -uroot -psecret -e 'begin; truncate t; rollback'
sqlcmd -S db -Q 'DROP DATABASE app'
mysqladmin -u root -f drop app
dropdb -h localhost --if-exists app
pg_restore --clean -d app app.dump
redis-cli -n 2 -a secret flushdb async
echo FLUSHALL | redis-cli
redis-cli --scan --pattern 'user:*' | xargs redis-cli del
mongosh "$URL" --quiet --eval 'db.users.deleteMany( { } )'
mongo app <<< 'db.getCollection("users").drop()'
bundle exec rails db:drop db:create
bin/rails db:reset
python manage.py flush --noinput
./manage.py migrate shop zero
uv run alembic -c x.ini downgrade base
yarn prisma migrate reset
npx prisma db execute --stdin <<< 'truncate users'
wrangler d1 execute app --remote --command 'drop table users'
bq query --use_legacy_sql=false 'truncate table a.b'
heroku pg:reset DATABASE -a shop
docker compose -f dev.yml run --rm web python manage.py flush
docker run --rm -e PGHOST=db postgres:16 dropdb app
kubectl -n prod exec -it db-0 -c pg -- psql -c 'drop table users'
ssh -p 22 db "psql -c 'drop table users'"
""",
    "containers": """
docker compose -f dev.yml --profile all down --remove-orphans -v
docker-compose down --volumes
docker --context prod volume rm $(docker volume ls -q)
docker volume ls -q | xargs docker volume rm
vagrant destroy -f
""",
    "infrastructure": """
kubectl --context=prod -n shop delete pvc data-db-0
kubectl delete -f k8s/
kubectl delete pods --all
kubectl delete ns shop --dry-run=none
helm -n shop delete db
terraform -chdir=infra apply -destroy -auto-approve
tofu state rm aws_db_instance.main
npx cdk destroy --all
aws --profile prod --region eu-west-1 rds delete-db-instance --db-instance-identifier a
aws ec2 terminate-instances --instance-ids i-1
aws s3 rb s3://uploads --force
gcloud --project shop sql instances delete main
gsutil -m rsync -rd dist gs://site
az storage blob delete-batch -s uploads
fly volumes destroy vol_1
curl -sX DELETE https://search.example.com/orders
npm unpublish demo --force
""",
    "git-remote": """
gh release delete v1 --yes
gh api --method=delete repos/a/b/git/refs/heads/main
gh api repos/a/b -XDELETE
""",
    "remote-files": """
rclone sync empty remote:photos
rclone purge remote:photos
ssh -i key prod sudo rm -rf /srv/app
ssh prod 'cd /srv/app && git reset --hard'
ssh prod <<'END'↵rm -rf uploads↵END
ssh prod bash -s <<< 'rm -r /data'
sshpass -p x ssh prod 'rm data.db'
gcloud compute ssh box --command 'rm -rf /data'
docker exec -u root db sh -c 'rm -rf /var/lib/mysql/*'
docker run --rm -v pgdata:/data alpine rm -rf /data/base
kubectl exec web -- sqlite3 /data/app.db 'delete from users'
""",
    "scheduled-jobs": """
crontab -r
sudo crontab -u deploy -ri
echo '0 * * * * job' | crontab -
crontab /dev/null
""",
    "catastrophe": """
sudo mkfs.ext4 -F /dev/sdb1
mkfs -t xfs /dev/nvme0n1
wipefs -af /dev/sda
parted -s /dev/sda mklabel gpt
diskutil eraseDisk APFS Blank disk2
sudo chmod -R 777 /
chown -hR nobody: /etc
chmod --recursive 000 ~
chmod -R 777 /*
chown -R app "$PREFIX/"
""",
    "unsaved-work": """
sqlite3 data/dev.sqlite3 'drop table users'
sqlite3 -header -cmd '.timeout 5' data/dev.sqlite3 'update users set name = null'
cd data && echo 'DELETE FROM users;' | sqlite3 dev.sqlite3
sqlite3 data/dev.sqlite3 <<'END'↵.mode csv↵delete from users;↵END
docker run --rm -v "$PWD":/app -w /app alpine rm -rf notes
docker run --mount type=bind,src=./src,dst=/src alpine sh -c 'rm /src/*.py'
""",
}
PASSED = r"""
psql -c "delete from users where id = 1; update users set a = 1 where id = 2"
psql -c "insert into log values ('drop table users; it''s gone')"
psql -c '/* drop table a; */ select "drop" from t -- ; truncate b'
psql -c 'explain delete from users'
psql -c 'begin; delete from users; rollback'
psql -c 'create temp table t (a int references b on delete cascade); drop table t'
psql -c 'drop index users_name; alter table users alter name drop not null'
psql -c 'insert into t values (1) on conflict (a) do update set b = 2'
psql -c 'create function f() returns void as $x$ select 1; delete from t; $x$ language sql'
psql -c "delete from users $CONDITION"
psql -f missing.sql
mysql -e "select 'it\'s; drop table a' # ; drop table b"
sqlite3 /tmp/scratch.db 'drop table users'
sqlite3 absent.db 'drop table users'
sqlite3 :memory: 'drop table users'
sqlite3 -readonly data/dev.sqlite3 'drop table users'
sqlite3 data/dev.sqlite3 '.backup kept.db' 'drop table users'
sqlite3 data/dev.sqlite3 .dump > kept.sql && rm data/dev.sqlite3
redis-cli del session:1
redis-cli set flushall 1
mongosh --eval 'db.users.deleteMany({old: true}); print("db.dropDatabase()")'
dropdb --help
RAILS_ENV=test bin/rails db:reset
php artisan migrate
npx prisma migrate dev --name reset
npx prisma db push
python manage.py migrate shop 0002
alembic downgrade -1
docker compose down --remove-orphans
docker compose run -v a:/b web echo down
docker rm -f web; docker rmi web; docker system prune -af; docker image prune
docker run --rm alpine rm -rf /usr
docker run --rm alpine echo volume rm
docker run -v "$PWD":/app:ro alpine rm -rf /app/notes
docker run -v "$PWD":/app -w /app node sh -c 'rm -rf /var/lib/apt node_modules'
docker exec web rm -rf /tmp/cache /app/node_modules
kubectl -n shop delete pod web-1
kubectl logs delete
kubectl auth can-i delete namespaces
helm uninstall db --dry-run
terraform plan -destroy
terraform destroy -help
terraform apply
aws s3 sync dist s3://site
aws s3 cp rm s3://site
aws rds delete-db-instance help
gcloud config configurations delete old
az group list --query delete
gh pr merge 1 --delete-branch
gh api repos/a/b -X GET
gh issue create --title delete
curl -X DELETE http://localhost:3000/items/1
gh cache delete --all
rclone sync -n a remote:b
rclone copy a remote:b
ssh prod 'ls /srv; echo rm -rf /'
ssh -N -L 5432:db:5432 prod
crontab -l | grep -v old | crontab -
(crontab -l; echo '0 * * * * job') | crontab -
mkfs.ext4 /tmp/disk.img
wipefs /dev/sda
parted /dev/sda print
chmod -R u+w . ~/.npm /tmp
chmod 755 ~
trash notes; gio trash .env
"""


def lines(block):
    return [line.replace("↵", "\n") for line in block.strip().splitlines()]


@pytest.mark.parametrize(("rule", "command"), [(rule, line) for rule in STOPPED for line in lines(STOPPED[rule])])
def test_stops(rule_for, rule, command):
    assert rule_for(command) == rule


@pytest.mark.parametrize("command", lines(PASSED))
def test_passes(rule_for, command):
    assert rule_for(command) == ""


def test_strict_denies_a_drop_whatever_the_disk_holds(rule_for):
    assert rule_for("sqlite3 absent.db 'drop table users'", level="strict") == "strict"


def test_every_listed_program_has_its_handler(box):
    for program in HANDLERS:
        assert follow(f"env {program} x", str(box.project)).commands[1].argv == [program, "x"]


def test_every_program_in_a_handlers_table_is_listed():
    usages = [*wrappers.WRAPPERS, *wrappers.SECRET_SUPPLIERS, *remotes._REMOTE_RUNNERS, *scaffolders._USAGES]
    usages += [*databases._SQL_SUBCOMMANDS, *databases._CODE_SUBCOMMANDS, *" ".join(databases.SQL_CLIENTS).split()]
    assert {usage.split()[0] for usage in usages} <= HANDLERS.keys()


def test_a_rollback_takes_back_only_its_own_transaction(rule_for):
    assert rule_for("psql -c 'begin; rollback; drop table users; rollback'") == "database"


def test_a_patch_that_the_command_holds_loses_nothing_in_reverse(rule_for):
    assert rule_for("git apply -R <<EOF\n--- a/x\n+++ b/x\nEOF") == ""
    assert rule_for("git diff | git apply -R") == "unsaved-work"


@pytest.mark.parametrize(("names", "rule"), [("echo notes", "unsaved-work"), ("printf ''", "")])
def test_sed_makes_one_line_of_each_that_it_is_given(rule_for, names, rule):
    assert rule_for(f"{names} | sed 's|^|./|' | xargs -r rm -r") == rule
