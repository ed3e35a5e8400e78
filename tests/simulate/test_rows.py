"""The table of hazards, against command lines written as each tool's manual has them. None of them is run."""

import pytest

from dev.generate import programs_by_rule
from handrail.config.schema import RULE_IDS
from handrail.simulate.commands import matching
from handrail.simulate.commands.rows import HARMLESS, ROWS
from handrail.simulate.trace import follow

# One tool or more a line, with ` ; ` between commands.
DESTRUCTIVE = {
    "database": """
dropdb -h db -U app shop ; pg_dropcluster --stop 16 main ; pg_restore --clean --if-exists -d shop shop.dump
mysqladmin -u root drop shop ; mongorestore --drop --gzip dump/
prisma migrate reset --force ; prisma db push --accept-data-loss ; echo y | prisma db push
drizzle-kit push --force ; yes | drizzle-kit push ; supabase db reset --linked ; convex import --replace a.zip
rails db:drop db:create ; rake db:seed:replant ; rails db:migrate VERSION=0 ; rails db:schema:load:primary
php artisan migrate:fresh --seed ; node ace migration:fresh ; drush sql:drop -y ; wp db reset --yes
php bin/console doctrine:database:drop --force ; php bin/console doctrine:fixtures:load -n
python manage.py flush --no-input ; django-admin migrate shop zero ; alembic downgrade base ; flask db downgrade base
mix do ecto.drop, ecto.create ; mix ecto.reset ; mix ecto.rollback --all
sequelize-cli db:migrate:undo:all ; typeorm -d src/db.ts schema:drop ; mikro-orm schema:fresh --run
payload migrate:fresh ; knex migrate:rollback --all
flyway -url=jdbc:h2:shop clean ; mvn -q flyway:clean ; liquibase drop-all
dotnet ef database drop -f ; dotnet ef database update 0
diesel database reset ; cargo sqlx database drop -y ; sea-orm-cli migrate fresh ; dbmate drop
migrate -path db -database "$URL" down -all ; echo y | migrate -path db -database "$URL" down
goose postgres "$URL" reset ; goose -dir db down-to 0 ; atlas schema clean -u "$URL"
heroku pg:reset DATABASE -a shop ; turso db destroy shop ; pscale database delete shop ; neonctl branches delete dev
atlas clusters delete main --force ; upstash redis delete --id 1 ; firebase firestore:delete --all-collections
influx bucket delete -n metrics ; cbt deleteallrows events ; etcdctl del /shop --prefix ; consul kv delete -recurse a/
kafka-topics.sh --bootstrap-server k:9092 --delete --topic a ; rpk topic delete a ; nats stream purge ORDERS
supabase migration down --linked ; firebase database:set / empty.json
rabbitmqctl purge_queue jobs ; celery -A shop purge -f
rails db:rollback STEP=30 ; artisan migrate:rollback --step=10 ; ace migration:rollback --batch=0
mix ecto.rollback --to 0 ; mix ecto.rollback -n 12 ; diesel migration redo --all ; diesel migration revert -n 20
sqlx migrate revert --target-version 0 ; migrate -path db down 100 ; liquibase rollback-count 15
console doctrine:migrations:migrate first ; neon branches restore main dev ; xata branch delete dev
spacetime publish --delete-data shop
""",
    "containers": """
docker volume prune -f ; docker system prune -a --volumes ; docker rm -fv db ; docker container rm --volumes db
docker compose down -v ; docker-compose rm -sfv ; podman system reset ; supabase stop --no-backup ; ddev delete -Oy
vagrant destroy -f ; colima delete ; virsh undefine web --remove-all-storage ; VBoxManage unregistervm web --delete
orb delete ubuntu ; limactl factory-reset ; container volume delete db
wsl --unregister Ubuntu ; docker compose up -d --renew-anon-volumes ; docker secret rm db_password
""",
    "infrastructure": """
kubectl delete ns jobs ; kubectl apply -f k8s --prune -l app=a ; kubectl replace --force -f a.yaml
oc delete-project shop ; helm uninstall db -n shop ; helmfile destroy ; argocd app delete shop ; flux uninstall
kubeadm reset -f ; nomad job stop -purge web
terraform destroy -auto-approve ; terraform apply -destroy ; terraform apply -replace=aws_db_instance.main
terraform state rm a.b ; terraform state push -force old.tfstate ; terraform workspace delete prod
terragrunt run-all destroy ; terragrunt run --all destroy ; pulumi down -y ; pulumi stack rm prod ; cdk destroy --all
sls remove --stage prod ; kamal accessory remove db ; eksctl delete cluster -n a ; copilot env delete -n prod
azd down --purge ; eb terminate prod
aws s3 rm s3://a --recursive ; aws s3 sync . s3://a --delete ; aws secretsmanager delete-secret --secret-id a
aws route53 change-resource-record-sets --hosted-zone-id Z --change-batch '{"Changes":[{"Action":"DELETE"}]}'
gcloud dns managed-zones delete a ; gcloud storage rm -r gs://a ; gsutil -m rm -r gs://a ; bq rm -r -f shop
gcloud storage rsync . gs://a --delete-unmatched-destination-objects ; gsutil rsync -d -r . gs://a
az group delete -n shop --yes ; az deployment group create -g a --mode Complete -f main.bicep
azcopy remove https://a.example/b --recursive ; azcopy sync . https://a.example/b --delete-destination=true
mc rb --force s3/a ; s3cmd sync --delete-removed . s3://a ; doctl compute droplet rm 1 ; wrangler secret delete A
heroku apps:destroy shop ; heroku config:unset A ; heroku domains:remove a.example ; heroku pg:backups:delete b1
fly apps destroy shop ; fly volumes delete vol_1 ; fly secrets unset A ; fly certs remove a.example
vercel rm shop --yes ; vercel env rm A production ; vercel dns rm rec_1 ; vercel blob del a.png ; vercel project rm a
netlify sites:delete ; netlify env:unset A ; netlify env:import --replace-existing .env
railway down -y ; railway volume delete -v data ; firebase functions:delete a ; firebase functions:config:unset a
supabase secrets unset A ; doppler configs delete prd ; eas env:delete --variable-name A ; op item delete a
vault kv destroy -versions=1 a/b ; vault kv metadata delete a/b ; vault secrets disable a/ ; vault delete a/b
modal volume delete data ; databricks secrets delete-scope a ; cf delete-service db -f
Remove-AzResourceGroup -Name shop ; npm unpublish demo@1.0.0 ; gem yank demo -v 1.0.0
gcloud run services update web --clear-env-vars ; stripe customers delete cus_1 ; netlify api deleteDnsZone -d '{}'
twilio api:core:incoming-phone-numbers:remove --sid PN1
skaffold delete ; tilt down --delete-namespaces ; docker stack rm shop ; pulumi up --replace urn:db
surge teardown shop.example ; cloudflared tunnel delete shop ; certbot revoke --cert-name shop.example
""",
    "git-remote": """
gh repo delete a/b --yes ; gh secret delete A ; gh api -X DELETE repos/a/b ; gh repo sync --force
gh ssh-key delete 1 ; gh repo deploy-key delete 1
""",
    "remote-files": """
rclone sync . r:a ; rclone purge r:a ; restic forget --keep-last 1 --prune ; borg prune --keep-daily 1 repo
velero backup delete a ; tmutil deletelocalsnapshots / ; vssadmin delete shadows /all
zfs destroy -r tank/a ; btrfs subvolume delete /mnt/a ; hdfs dfs -rm -r -skipTrash /data ; userdel -r app
adb shell pm clear com.example ; adb uninstall com.example ; emulator -avd a -wipe-data ; xcrun simctl erase all
xcrun simctl delete all ; diskutil apfs deleteSnapshot disk1s1 -name a ; sysadminctl -deleteUser bob
security delete-keychain login.keychain ; security delete-generic-password -s a ; brew uninstall --zap firefox
""",
    "scheduled-jobs": """
schtasks /delete /tn backup /f ; Unregister-ScheduledTask -TaskName backup
""",
    "catastrophe": """
mkfs.ext4 /dev/sdb1 ; wipefs -a /dev/sdb ; sgdisk --zap-all /dev/sdb ; sfdisk --delete /dev/sdb
echo 'label: gpt' | sfdisk /dev/sdb ; parted /dev/sdb rm 1 ; cryptsetup luksFormat /dev/sdb1 ; badblocks -wsv /dev/sdb
hdparm --user-master u --security-erase p /dev/sdb ; mdadm --zero-superblock /dev/sdb1 ; nvme format /dev/nvme0n1
lvremove -f vg/data ; lvm vgremove vg ; zpool destroy tank ; fastboot erase userdata
diskutil eraseDisk APFS A disk2 ; diskutil apfs deleteVolume disk2s1 ; format D: /q ; Clear-Disk -Number 1
asr restore --source a.dmg --target /Volumes/X --erase ; startosinstall --eraseinstall ; gpt destroy disk2
createinstallmedia --volume /Volumes/USB ; newfs_apfs /dev/disk2s1
""",
}
SPARED = """
aws sqs delete-message --queue-url a --receipt-handle b ; az group list --query delete ; az config delete a
gcloud config configurations delete a ; gcloud logging list --filter delete ; doctl auth remove --context a
wrangler kv key delete a --local ; wrangler r2 object delete a/b --local
prisma db push ; prisma migrate dev ; drizzle-kit push ; rails db:migrate VERSION=20240101 ; mix ecto.rollback
migrate -path db down 1 ; goose down-to 5 ; consul kv delete a ; convex import a.zip ; docker rm -f db ; ddev delete
fly secrets list ; vercel env pull ; vercel domains ls ; netlify env:import .env ; op item delete a --archive
nomad job stop web ; adb uninstall -k com.example ; lvm --test lvremove vg/a ; sfdisk -n --delete /dev/sdb
sfdisk -d /dev/sdb ; helm help uninstall ; az help delete ; cargo test drop ; xcrun simctl list
xcrun simctl delete unavailable ; sysadminctl -deleteUser bob -keepHome ; brew uninstall jq ; security list-keychains
"""


def commands(block):
    return [command for line in block.strip().splitlines() for command in line.split(" ; ")]


CASES = [(rule, command) for rule, block in DESTRUCTIVE.items() for command in commands(block)]


def rules(command):
    return [getattr(effect, "rule", None) for effect in follow(command, "/nowhere").effects]


@pytest.mark.parametrize("rule", DESTRUCTIVE)
def test_each_command_meets_its_rule_unless_it_asks_for_help(rule):
    found = {command: (rules(command), rules(f"{command} --help")) for command in commands(DESTRUCTIVE[rule])}
    assert found == dict.fromkeys(found, ([rule], []))


def test_the_neighbours_of_a_row_pass():
    assert [command for command in commands(SPARED) if any(rules(command))] == []


def test_every_row_has_a_command_here(monkeypatch):
    unmet = {*HARMLESS, *(pattern for rows in ROWS.values() for pattern in rows)}
    matches = matching.matches

    def noting(pattern, call):
        if is_match := matches(pattern, call):
            unmet.discard(pattern)
        return is_match

    monkeypatch.setattr(matching, "matches", noting)
    for command in [command for _, command in CASES] + commands(SPARED):
        rules(command)
    assert unmet == set()


def test_the_table_for_the_docs_names_real_rules():
    table = programs_by_rule()
    assert table.keys() <= set(RULE_IDS)
    assert {"kubectl", "helm", "curl"} <= set(table["infrastructure"])
    assert {"psql", "prisma"} <= set(table["database"])
